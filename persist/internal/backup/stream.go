// Package backup copies an open store to a stream, and makes a new store from such a copy.
package backup

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/progress"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/verify"
	"github.com/worktable/worktable/wal/errs"
)

// A backup is a series of parts, each followed by the checksum of the whole stream up to there:
//
//	backup = magic:8 version:4 length:4 crc:4 | JSON of the Image, crc:4 | (file, crc:4)*
const (
	backupMagic      = "WTBAK\r\n\x1a"
	backupVersion    = 1
	backupHeaderSize = 16
	maxImageBytes    = 256 << 20
	backupName       = "the backup" // stands for a file name in errors
)

// An Image describes a complete copy of a store that has only synced commits.
type Image struct {
	Event    uint64       `json:"event"`
	Manifest []byte       `json:"manifest"`
	Files    []store.File `json:"files"`
}

// ImageOf describes a pin.
func ImageOf(p *store.Pin) (Image, error) {
	manifest, err := p.Manifest.Encode()
	return Image{p.Event, manifest, p.Files}, err
}

// Write writes a backup of an open store. It checks the files' checksums first, so that a backup
// that succeeds can be restored.
func Write(ctx context.Context, s *store.Store, w io.Writer) error {
	return s.WithPin(ctx, func(ctx context.Context, p *store.Pin) error { return write(ctx, s, p, w) })
}

func write(ctx context.Context, s *store.Store, p *store.Pin, w io.Writer) error {
	files := verify.Files{Dir: s.Dir, Progress: s.Progress, Manifest: p.Manifest, Logs: p.Logs}
	if err := files.Checksums(ctx); err != nil {
		return err
	}
	described, err := ImageOf(p)
	if err != nil {
		return err
	}
	image, err := json.Marshal(described)
	if err != nil {
		return err
	}
	if len(image) > maxImageBytes {
		return fmt.Errorf("the list of files is %w for a backup: %d bytes", errs.ErrTooLarge, len(image))
	}
	header := binary.LittleEndian.AppendUint32([]byte(backupMagic), backupVersion)
	header = binary.LittleEndian.AppendUint32(header, uint32(len(image)))

	m := s.Progress.Start(ctx, "backup", "", described.bytes())
	out := &backupWriter{out: w, meter: m}
	for _, part := range [][]byte{header, image} {
		if err := out.part(bytes.NewReader(part)); err != nil {
			return err
		}
	}
	for _, f := range p.Files {
		in, file, err := p.Open(f)
		if err != nil {
			return err
		}
		if err := errors.Join(out.part(in), file.Close()); err != nil {
			return err
		}
	}
	return m.Finish(nil)
}

func (image Image) bytes() (total int64) {
	for _, f := range image.Files {
		total += f.Size
	}
	return total
}

type backupWriter struct {
	out      io.Writer
	meter    *progress.Meter
	checksum uint32
}

func (w *backupWriter) Write(b []byte) (int, error) {
	if err := w.meter.Tick(int64(len(b))); err != nil {
		return 0, err
	}
	w.checksum = format.Checksum(w.checksum, b)
	return w.out.Write(b)
}

func (w *backupWriter) part(in io.Reader) error {
	if _, err := io.Copy(w, in); err != nil {
		return err
	}
	_, err := w.out.Write(binary.LittleEndian.AppendUint32(nil, w.checksum))
	return err
}

// A Fetch writes the bytes of one of an image's files.
type Fetch func(store.File, io.Writer) error

// Read reads the start of a backup. Its files must then be fetched in order.
func Read(r io.Reader) (Image, Fetch, error) {
	in := &backupReader{in: r}
	image, err := in.image()
	return image, func(f store.File, w io.Writer) error { return in.part(w, f.Size, f.Name) }, err
}

type backupReader struct {
	in       io.Reader
	offset   int64
	checksum uint32
}

func (r *backupReader) Read(b []byte) (int, error) {
	n, err := r.in.Read(b)
	r.offset, r.checksum = r.offset+int64(n), format.Checksum(r.checksum, b[:n])
	return n, err
}

// part copies a part of the stream, and then checks it.
func (r *backupReader) part(w io.Writer, size int64, what string) error {
	start := r.offset
	var sum [4]byte
	_, err := io.CopyN(w, r, size)
	if err == nil {
		_, err = io.ReadFull(r.in, sum[:])
	}
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errs.Corrupt(backupName, r.offset, "the stream is cut short in %s", what)
	case err != nil:
		return err
	case binary.LittleEndian.Uint32(sum[:]) != r.checksum:
		return errs.Corrupt(backupName, start, "%s fails its checksum", what)
	}
	r.offset += int64(len(sum))
	return nil
}

func (r *backupReader) image() (image Image, err error) {
	var buf bytes.Buffer // grows with what arrives, not with what the header claims
	err = r.part(&buf, backupHeaderSize, "the header")
	header := buf.Bytes()
	if n := min(len(header), len(backupMagic)); string(header[:n]) != backupMagic[:n] {
		return image, errs.Corrupt(backupName, 0, "wrong magic %q: this is not a backup of a store", header[:n])
	}
	if err != nil {
		return image, err
	}
	version, size := binary.LittleEndian.Uint32(header[8:]), binary.LittleEndian.Uint32(header[12:])
	if version != backupVersion {
		return image, fmt.Errorf("%w: the backup has format version %d, and this program reads version %d", errs.ErrSchema, version, backupVersion)
	}
	if size > maxImageBytes {
		return image, errs.Corrupt(backupName, 12, "the list of files claims %d bytes", size)
	}
	buf.Reset()
	start := r.offset
	if err := r.part(&buf, int64(size), "the list of files"); err != nil {
		return image, err
	}
	if err := json.Unmarshal(buf.Bytes(), &image); err != nil {
		return image, errs.Corrupt(backupName, start, "the list of files is malformed: %v", err)
	}
	return image, nil
}
