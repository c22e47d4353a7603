// Package snapshot streams a database's tables out of a view, and back into a database.
//
// A snapshot is the magic "WTRAFTSN", a format version, and frames. Numbers are little-endian uint32.
//
//	frame  length of the content, checksum, content
//
// The checksum is the CRC-32C of the contents of all frames so far, which fixes their order. A frame's
// content is one zstd frame. The first holds the header as JSON. The others hold the items of each
// table in turn, every item behind its length as a uvarint: its history, and then its rows. No frame
// has items of two tables.
package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

const (
	magic   = "WTRAFTSN"
	version = 3

	// A frame ends with the row that takes it to frameTarget, so it can be a whole row longer.
	frameTarget = 256 << 10
	maxFrame    = schema.MaxRow + 4*frameTarget
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type header struct {
	Applied uint64        `json:"applied"` // the log index of the last command in the state
	Tables  []tableHeader `json:"tables"`
	Renamed [][2]string   `json:"renamed,omitempty"` // the renames of the program that wrote it, each from and to
}

type tableHeader struct {
	Schema *schema.Table `json:"schema"`
	Auto   uint64        `json:"auto"`
	Rows   uint64        `json:"rows"`

	Revision uint64 `json:"revision,omitempty"`
	Time     int64  `json:"time,omitempty"`    // of its last commit, in Unix nanoseconds
	Commits  uint64 `json:"commits,omitempty"` // in its history
}

type frameWriter struct {
	out      io.Writer
	zstd     *zstd.Encoder
	checksum uint32
	buffer   []byte

	items []byte // of the next frame
	err   error  // the first that add has met
}

func newFrameWriter(out io.Writer) (*frameWriter, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	_, err = out.Write(binary.LittleEndian.AppendUint32([]byte(magic), version))
	return &frameWriter{out: out, zstd: encoder, buffer: make([]byte, 8)}, err
}

func (w *frameWriter) write(plain []byte) error {
	w.buffer = w.zstd.EncodeAll(plain, w.buffer[:8])
	content := w.buffer[8:]
	w.checksum = crc32.Update(w.checksum, castagnoli, content)
	binary.LittleEndian.PutUint32(w.buffer, uint32(len(content)))
	binary.LittleEndian.PutUint32(w.buffer[4:], w.checksum)
	_, err := w.out.Write(w.buffer)
	return err
}

type frameReader struct {
	in             io.Reader
	zstd           *zstd.Decoder
	version        uint32
	checksum       uint32
	start, offset  int64 // of the latest frame, and of what is unread
	content, plain []byte
}

// newFrameReader returns a reader whose zstd decoder must be closed.
func newFrameReader(in io.Reader) (*frameReader, error) {
	r := &frameReader{in: in}
	var opening [len(magic) + 4]byte
	if err := r.fill(opening[:]); err != nil {
		return nil, err
	}
	if string(opening[:len(magic)]) != magic {
		return nil, r.corrupt("wrong magic")
	}
	r.version = binary.LittleEndian.Uint32(opening[len(magic):])
	if r.version == 0 || r.version > version {
		return nil, fmt.Errorf("%w: the snapshot has format version %d, and this release reads up to %d", errs.ErrSchema, r.version, version)
	}
	var err error
	r.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxFrame))
	return r, err
}

func (r *frameReader) corrupt(format string, args ...any) error {
	return errs.Corrupt("snapshot", r.start, format, args...)
}

func (r *frameReader) fill(p []byte) error {
	n, err := io.ReadFull(r.in, p)
	r.offset += int64(n)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return r.corrupt("it is cut short")
	}
	return err
}

// next returns what the next frame holds, which is good until the next call.
func (r *frameReader) next() (plain []byte, err error) {
	r.start = r.offset
	var prefix [8]byte
	if err := r.fill(prefix[:]); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint32(prefix[:])
	if length > maxFrame {
		return nil, r.corrupt("a frame claims %d bytes", length)
	}
	r.content = slices.Grow(r.content[:0], int(length))[:length]
	if err := r.fill(r.content); err != nil {
		return nil, err
	}
	r.checksum = crc32.Update(r.checksum, castagnoli, r.content)
	if r.checksum != binary.LittleEndian.Uint32(prefix[4:]) {
		return nil, r.corrupt("wrong checksum")
	}
	if r.plain, err = r.zstd.DecodeAll(r.content, r.plain[:0]); err != nil {
		return nil, r.corrupt("%v", err)
	}
	return r.plain, nil
}

func (r *frameReader) expectEnd() error {
	r.start = r.offset
	switch _, err := io.ReadFull(r.in, make([]byte, 1)); {
	case err == nil:
		return r.corrupt("bytes follow the last row")
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}
