package format

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/wal/errs"
)

const (
	directoryMagic = "WTDIR\r\n\x1a"
	patchMagic     = "WTPAT\r\n\x1a"
	indexMagic     = "WTIDX\r\n\x1a"
	changesMagic   = "WTCHG\r\n\x1a"

	streamHeaderSize = 44
	blockBytes       = 64 << 10
)

// A Header is what a stream must say of itself.
type Header struct {
	kind         Kind
	magic        string
	backend      uint32
	width        uint32
	tableVersion uint64
}

var (
	directoryHeader = Header{kind: DirectoryFile, magic: directoryMagic}
	patchHeader     = Header{kind: DirectoryFile, magic: patchMagic}
)

// IndexHeader returns the header of the base of one of a table's indexes.
func (t *Table) IndexHeader(number int) Header {
	x := t.Plan.Indexes[number]
	return Header{IndexFile, indexMagic, index.Named(string(x.Backend)).FileCode, uint32(x.Width), uint64(t.Schema.Version)}
}

// ChangesHeader returns the header of that index's files of changes.
func (t *Table) ChangesHeader(number int) Header {
	h := t.IndexHeader(number)
	h.magic = changesMagic
	return h
}

func (h Header) encode(length int64, checksum uint32) []byte {
	b := le.AppendUint32(preface(h.magic), h.backend)
	b = le.AppendUint32(b, h.width)
	b = le.AppendUint64(b, h.tableVersion)
	b = le.AppendUint64(b, uint64(length))
	return appendChecksum(le.AppendUint32(b, checksum))
}

// headerFields is the layout that encode writes after the preface.
var headerFields = []struct {
	name string
	size int
}{{"backend", 4}, {"key width", 4}, {"table version", 8}, {"topology length", 8}, {"checksum", 4}, {"header checksum", 4}}

// check compares a file's header with the only one that the manifest allows.
func (h Header) check(path string, got []byte, f File) error {
	if err := checkPreface(path, got, h.magic); err != nil {
		return err
	}
	want, at := inVersion(h.encode(payloadLength(f.Size), f.Checksum), versionOf(got)), prefaceSize
	for _, field := range headerFields {
		var a, b [8]byte
		copy(a[:], got[at:at+field.size])
		copy(b[:], want[at:at+field.size])
		if a != b {
			return errs.Corrupt(path, int64(at), "wrong %s %d, want %d", field.name, le.Uint64(a[:]), le.Uint64(b[:]))
		}
		at += field.size
	}
	return nil
}

func payloadLength(fileSize int64) int64 {
	const stored = blockBytes + checksumSize
	body := max(fileSize-streamHeaderSize, 0)
	return body/stored*blockBytes + max(body%stored-checksumSize, 0)
}

// A StreamWriter writes an immutable file.
type StreamWriter struct {
	out      *Appender
	header   Header
	number   uint64
	length   int64
	checksum uint32
}

// CreateStream starts a stream. The caller finishes or abandons it.
func (d Dir) CreateStream(number uint64, h Header) (*StreamWriter, error) {
	out, err := d.Create(h.kind.Name(number))
	if err != nil {
		return nil, err
	}
	out.buf = append(out.buf, h.encode(0, 0)...) // Finish fills in the length and checksum
	return &StreamWriter{out: out, header: h, number: number}, nil
}

func (w *StreamWriter) Write(b []byte) (int, error) {
	for rest := b; len(rest) > 0; {
		part := rest[:min(len(rest), blockBytes-int(w.length%blockBytes))]
		rest = rest[len(part):]
		w.length += int64(len(part))
		w.checksum = Checksum(w.checksum, part)
		if _, err := w.out.Write(part); err != nil {
			return 0, err
		}
		if w.length%blockBytes == 0 {
			w.endBlock()
		}
	}
	return len(b), nil
}

func (w *StreamWriter) endBlock() {
	_, _ = w.out.Write(le.AppendUint32(nil, w.checksum)) // the appender keeps the error
}

// Finish syncs and closes the stream, and describes it.
func (w *StreamWriter) Finish(entries int64) (File, error) {
	if w.length%blockBytes != 0 {
		w.endBlock()
	}
	w.out.patch(w.header.encode(w.length, w.checksum))
	file := File{Number: w.number, Size: w.out.Size(), Checksum: w.checksum, Entries: entries}
	return file, w.out.Finish()
}

// Abandon closes the stream unless it is finished.
func (w *StreamWriter) Abandon() { w.out.Abandon() }

// A StreamReader gives a stream's payload, and no byte before its block has passed the checksum.
// It keeps its first error.
type StreamReader struct {
	source
	want     File
	buf      []byte
	unread   []byte // of the block
	next     int64  // the offset of the next block
	checksum uint32
	err      error
}

// OpenStream opens a stream and checks its header and size.
func (d Dir) OpenStream(f File, h Header) (*StreamReader, error) {
	src, err := d.open(h.kind.Name(f.Number))
	if err != nil {
		return nil, err
	}
	header := make([]byte, streamHeaderSize)
	size, err := src.file.Size()
	if err == nil {
		err = src.readAt(header, 0)
	}
	if err == nil {
		err = h.check(src.path, header, f)
	}
	if err == nil && size != f.Size {
		err = errs.Corrupt(src.path, min(size, f.Size), "the file has %d bytes, want %d", size, f.Size)
	}
	if err != nil {
		src.close()
		return nil, err
	}
	return &StreamReader{source: src, want: f, next: streamHeaderSize}, nil
}

// Close closes the file.
func (r *StreamReader) Close() { r.close() }

// Err returns the first error.
func (r *StreamReader) Err() error { return r.err }

// Fail records, unless there is an error already, that the payload is malformed where it was last read.
func (r *StreamReader) Fail(format string, args ...any) {
	if r.err == nil {
		r.err = errs.Corrupt(r.path, r.next-checksumSize-int64(len(r.unread)), format, args...)
	}
	r.unread = nil
}

// More reports whether a byte can be read.
func (r *StreamReader) More() bool { return len(r.unread) > 0 || r.nextBlock() }

func (r *StreamReader) nextBlock() bool {
	size := min(r.want.Size-r.next, blockBytes+checksumSize)
	if r.err != nil || size == 0 {
		return false
	}
	r.buf = resize(r.buf, int(size))
	r.err = r.readAt(r.buf, r.next)
	if r.err != nil {
		return false
	}
	payload := r.buf[:max(size-checksumSize, 0)]
	r.checksum = Checksum(r.checksum, payload)
	last := r.next+size == r.want.Size
	if len(payload) == 0 || r.checksum != le.Uint32(r.buf[len(payload):]) || last && r.checksum != r.want.Checksum {
		r.err = errs.Corrupt(r.path, r.next, "a block fails its checksum")
		return false
	}
	r.unread, r.next = payload, r.next+size
	return true
}

func (r *StreamReader) Read(b []byte) (int, error) {
	if !r.More() {
		if r.err != nil {
			return 0, r.err
		}
		return 0, io.EOF
	}
	n := copy(b, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// ReadByte implements io.ByteReader.
func (r *StreamReader) ReadByte() (byte, error) {
	var b [1]byte
	_, err := r.Read(b[:])
	return b[0], err
}

// number reads a uvarint of at most limit. After an error it gives 0.
func (r *StreamReader) number(what string, limit uint64) uint64 {
	v, n := binary.Uvarint(r.unread)
	if n > 0 {
		r.unread = r.unread[n:]
	} else {
		var err error
		if v, err = binary.ReadUvarint(r); err != nil {
			r.Fail("%s is cut short or too long", what)
			return 0
		}
	}
	if v > limit {
		r.Fail("%s is %d, over %d", what, v, limit)
		return 0
	}
	return v
}

func (r *StreamReader) fill(b []byte) {
	if len(b) <= len(r.unread) {
		r.unread = r.unread[copy(b, r.unread):]
		return
	}
	if _, err := io.ReadFull(r, b); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		r.Fail("an entry is cut short")
	}
}

// End checks that the payload ends here and had the entries that the manifest counts.
func (r *StreamReader) End(entries int64) error {
	if r.More() {
		r.Fail("data follows the last entry")
	}
	if entries != r.want.Entries {
		r.Fail("the file has %d entries, want %d", entries, r.want.Entries)
	}
	return r.err
}
