package wal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/worktable/worktable/wal/borrow"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

const readAhead = 256 << 10

// reader reads one log file's frames.
type reader struct {
	file vfs.File
	path string
	size int64
	salt uint32
	mark int64

	ahead    int // how much to read at a time
	window   []byte
	windowAt int64
}

func openReader(fsys vfs.FS, dir string, number uint64) (*reader, error) {
	path := filepath.Join(dir, FileName(number))
	file, err := fsys.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.Corrupt(path, 0, "the log file is missing")
	}
	if err != nil {
		return nil, err
	}
	size, err := file.Size()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &reader{file: file, path: path, size: size, ahead: readAhead}, nil
}

func (r *reader) close() { _ = r.file.Close() } // nothing was written

// read returns n bytes that lie within the file. They are good until the next call.
func (r *reader) read(offset int64, n int) ([]byte, error) {
	if offset < r.windowAt || offset+int64(n) > r.windowAt+int64(len(r.window)) {
		size := int(min(r.size-offset, int64(max(n, r.ahead))))
		r.window, r.windowAt = slices.Grow(r.window[:0], size)[:size], offset
		if _, err := io.ReadFull(io.NewSectionReader(r.file, offset, int64(size)), r.window); err != nil {
			r.window = nil
			return nil, fmt.Errorf("reading %s at offset %d: %w", r.path, offset, err)
		}
	}
	return r.window[offset-r.windowAt:][:n], nil
}

func (r *reader) readFileHeader(number uint64) error {
	if r.size < fileHeaderSize {
		return errs.Corrupt(r.path, r.size, "the file ends inside its header")
	}
	b, err := r.read(0, fileHeaderSize)
	if err != nil {
		return err
	}
	switch version := le.Uint32(b[versionOffset:]); {
	case string(b[:len(magic)]) != magic:
		return errs.Corrupt(r.path, 0, "wrong magic for a log file")
	case !endsInChecksum(b[:markOffset]):
		return errs.Corrupt(r.path, 0, "the header fails its checksum")
	case version < 1 || version > formatVersion:
		return fmt.Errorf("%w: %s has log format version %d, and this program reads up to version %d",
			errs.ErrSchema, r.path, version, formatVersion)
	case le.Uint64(b[numberOffset:]) != number:
		return errs.Corrupt(r.path, numberOffset, "the file was written as %s", FileName(le.Uint64(b[numberOffset:])))
	}
	r.salt, r.mark = le.Uint32(b[saltOffset:]), decodeMark(b[markOffset:])
	return nil
}

func (r *reader) headerAt(offset int64) (h frameHeader, ok bool, err error) {
	if r.size-offset < frameHeaderSize {
		return h, false, nil
	}
	b, err := r.read(offset, frameHeaderSize)
	if err != nil {
		return h, false, err
	}
	h, ok = decodeFrameHeader(b, r.salt, offset)
	return h, ok, nil
}

// frameAt reports whether a whole frame with good checksums starts at offset.
func (r *reader) frameAt(offset int64) (h frameHeader, payload []byte, ok bool, err error) {
	h, ok, err = r.headerAt(offset)
	if !ok || int64(h.length) > r.size-offset-frameHeaderSize {
		return h, nil, false, err
	}
	payload, err = r.read(offset+frameHeaderSize, int(h.length))
	return h, payload, err == nil && checksum(payload) == h.payloadCRC, err
}

// syncedBeyond reports whether a frame header at or after from says that more than end was synced.
func (r *reader) syncedBeyond(end, from int64) (bool, error) {
	for offset := from; offset <= r.size-frameHeaderSize; offset++ {
		h, ok, err := r.headerAt(offset)
		if err != nil || ok && h.synced > uint64(end) {
			return err == nil, err
		}
		offset += r.zerosAt(offset + kindOffset + 1) // no kind is zero, so allocated space holds no header
	}
	return false, nil
}

// zerosAt counts the zeros from an offset on, as far as they have been read. The offset lies in the window.
func (r *reader) zerosAt(offset int64) int64 {
	rest := r.window[offset-r.windowAt:]
	return int64(len(rest) - len(bytes.TrimLeft(rest, "\x00")))
}

// damageAt describes the place where the good frames stop too early.
func (r *reader) damageAt(offset int64, evidence string) error {
	if offset == r.size {
		return errs.Corrupt(r.path, offset, "the file is cut short, %s", evidence)
	}
	return errs.Corrupt(r.path, offset, "a frame is cut or fails its checksum, %s", evidence)
}

func (r *reader) shortOf(f File, offset int64) error {
	return r.damageAt(offset, fmt.Sprintf("and the file was synced up to offset %d", f.Size))
}

// checkSalt follows readFileHeader. A salt of 0 is not known.
func (r *reader) checkSalt(want uint32) error {
	if want != 0 && r.salt != want {
		return errs.Corrupt(r.path, saltOffset, "the file belongs to another store, or to a copy of this one")
	}
	return nil
}

// nextSalt returns the salt in a seal's payload, or 0 for a seal of format 1, which has none.
func nextSalt(payload []byte) uint32 {
	if len(payload) != sealSize {
		return 0
	}
	return le.Uint32(payload)
}

// scanned is what the good frames at the start of a file hold. Size ends the last whole commit.
type scanned struct {
	File
	stop   int64 // where the good frames end
	synced int64 // how much of the file is proved to have been synced
	length int64 // of the whole file
	salt   uint32
	mark   int64

	// If it is sealed:
	nextSalt uint32
	sealAt   int64
}

// scan visits a file's commits up to its seal or its torn tail.
func (r *reader) scan(from Position, salt uint32, visit Visit, c Chain) (scanned, error) {
	if err := r.readFileHeader(from.File); err != nil {
		return scanned{}, err
	}
	if err := r.checkSalt(salt); err != nil {
		return scanned{}, err
	}
	s := scanned{
		File: File{Number: from.File, After: from.Event, Last: from.Event, Size: fileHeaderSize},
		stop: fileHeaderSize, synced: max(r.mark, fileHeaderSize), length: r.size, salt: r.salt, mark: r.mark,
	}
	commits := assembler{path: r.path, visit: visit, next: from.Event + 1, lends: c.Lends, joins: c.Joins, splits: c.Splits}
	for !s.Sealed {
		h, payload, ok, err := r.frameAt(s.stop)
		if err != nil {
			return s, err
		}
		if !ok {
			break
		}
		if err := commits.add(h, payload, s.stop); err != nil {
			return s, err
		}
		s.stop += frameHeaderSize + int64(h.length)
		s.synced = max(s.synced, int64(min(h.synced, uint64(s.Size))))
		if !commits.partial() {
			s.Size, s.Last, s.Sealed = s.stop, commits.next-1, h.kind == frameSeal
		}
		if s.Sealed {
			s.nextSalt, s.sealAt = nextSalt(payload), s.stop-frameHeaderSize-int64(h.length)
		}
	}
	if r.mark > s.Size {
		return s, r.damageAt(s.stop, fmt.Sprintf("and the log was closed at offset %d", r.mark))
	}
	damaged, err := r.syncedBeyond(s.Size, s.stop)
	if damaged {
		err = r.damageAt(s.stop, "and a later frame shows that it was synced")
	}
	return s, err
}

// assembler turns frames into commits.
type assembler struct {
	path    string
	visit   Visit
	next    uint64 // the event being assembled
	records []Record
	cost    int
	lends   bool   // rows may be in memory that is reused
	joins   bool   // the whole commits of a frame are visited together
	splits  bool   // each frame of a large commit is visited by itself
	inside  bool   // the last frame ended inside a commit
	parts   []byte // the reused memory, for a commit of several frames
}

func (a *assembler) partial() bool { return a.inside }

func (a *assembler) restart(event uint64) {
	clear(a.records)
	a.next, a.records, a.cost, a.parts, a.inside = event, a.records[:0], 0, a.parts[:0], false
}

// text returns a frame's payload as a string that lasts as long as its rows have to.
func (a *assembler) text(kind frameKind, payload []byte) string {
	switch {
	case !a.lends:
		return string(payload)
	case kind == frameWhole || a.splits:
		return borrow.String(payload)
	case cap(a.parts)-len(a.parts) < len(payload): // earlier parts stay where they are
		a.parts = make([]byte, 0, max(2*cap(a.parts), len(payload)))
	}
	a.parts = append(a.parts, payload...)
	return borrow.String(a.parts[len(a.parts)-len(payload):])
}

// add takes a frame with good checksums, so no fault in it can be a torn write.
func (a *assembler) add(h frameHeader, payload []byte, offset int64) error {
	switch {
	case h.event != a.next:
		return errs.Corrupt(a.path, offset, "found event %d where event %d belongs", h.event, a.next)
	case h.kind.continues() != a.partial() || !h.kind.holds(len(payload)):
		return errs.Corrupt(a.path, offset, "a frame of kind %d is out of place", h.kind)
	case h.kind == frameSeal:
		return nil
	}
	d := recordDecoder{data: payload, text: a.text(h.kind, payload)}
	for d.at < len(payload) {
		start := offset + frameHeaderSize + int64(d.at)
		r, more, ok := d.next()
		a.cost += r.cost()
		if ends := d.at == len(payload); h.kind == frameWhole {
			ok = ok && (!ends || !more)
		} else {
			ok = ok && more == (!ends || h.kind != frameLast)
		}
		if !ok || a.cost > MaxCommit {
			return errs.Corrupt(a.path, start, "malformed record in event %d", a.next)
		}
		a.records = append(a.records, r)
		if more {
			continue
		}
		if a.joins && d.at < len(payload) {
			a.next, a.cost = a.next+1, 0
			continue
		}
		if err := a.deliver(); err != nil {
			return err
		}
		a.restart(a.next + 1)
	}
	a.inside = len(a.records) > 0
	if a.inside && a.splits {
		return a.deliver()
	}
	return nil
}

// deliver visits the records so far, and forgets them.
func (a *assembler) deliver() (err error) {
	if a.visit != nil {
		err = a.visit(a.next, a.records)
	}
	clear(a.records)
	a.records = a.records[:0]
	return err
}
