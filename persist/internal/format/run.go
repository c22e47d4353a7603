package format

import (
	"encoding/binary"
	"math"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/wal/borrow"
)

// Tombstone is the link of an entry that removes its key from the older runs of a base. Only format 1
// wrote such entries.
const Tombstone = math.MaxUint32

// runBuffer is how many bytes of entries are gathered for one write to the stream.
const runBuffer = 4 << 10

// A RunWriter writes index entries in the order of their keys: a base, with Add, or changes, with
// AddChange. It makes no file until the first entry.
type RunWriter struct {
	create    func() (*StreamWriter, error)
	out       *StreamWriter
	entries   int64
	last, buf []byte
}

// NewRunWriter returns a writer, which the caller finishes or abandons.
func (d Dir) NewRunWriter(newNumber func() uint64, h Header) *RunWriter {
	return &RunWriter{create: func() (*StreamWriter, error) { return d.CreateStream(newNumber(), h) }}
}

// Add appends an entry whose key is above the last one.
func (w *RunWriter) Add(key string, link uint32) error {
	return w.add(key, uint64(link+1)) // a tombstone wraps to 0
}

// AddChange appends the addition or removal of an entry whose key is not below the last one.
func (w *RunWriter) AddChange(key string, link uint32, removed bool) error {
	value := uint64(link) << 1
	if removed {
		value |= 1
	}
	return w.add(key, value)
}

func (w *RunWriter) add(key string, value uint64) error {
	shared := 0
	for shared < min(len(key), len(w.last)) && key[shared] == w.last[shared] {
		shared++
	}
	w.buf = binary.AppendUvarint(w.buf, uint64(shared))
	w.buf = binary.AppendUvarint(w.buf, uint64(len(key)-shared))
	w.buf = append(w.buf, key[shared:]...)
	w.buf = binary.AppendUvarint(w.buf, value)
	w.last = append(w.last[:shared], key[shared:]...)
	w.entries++
	if len(w.buf) < runBuffer {
		return nil
	}
	return w.flush()
}

func (w *RunWriter) flush() (err error) {
	if w.out == nil {
		if w.out, err = w.create(); err != nil {
			return err
		}
	}
	_, err = w.out.Write(w.buf)
	w.buf = w.buf[:0]
	return err
}

// Finish syncs and closes the run, and returns its file, or none if it is empty.
func (w *RunWriter) Finish() ([]File, error) {
	if w.entries == 0 {
		return nil, nil
	}
	if err := w.flush(); err != nil {
		return nil, err
	}
	file, err := w.out.Finish(w.entries)
	return []File{file}, err
}

// Abandon closes the run unless it is finished.
func (w *RunWriter) Abandon() {
	if w.out != nil {
		w.out.Abandon()
	}
}

// A RunReader reads what a RunWriter wrote. A key is good until the next call. After the last entry,
// check Err.
type RunReader struct {
	*StreamReader
	entries     int64
	key, suffix []byte
}

// Next returns the next entry of a base.
func (r *RunReader) Next() (key string, link uint32, ok bool) {
	if !r.nextKey(false) {
		return "", 0, false
	}
	link = uint32(r.number("a link", math.MaxUint32)) - 1
	return borrow.String(r.key), link, r.err == nil
}

// NextChange returns the next entry of a file of changes.
func (r *RunReader) NextChange() (key string, link uint32, removed, ok bool) {
	if !r.nextKey(true) {
		return "", 0, false, false
	}
	value := r.number("a link", MaxLink<<1|1)
	return borrow.String(r.key), uint32(value >> 1), value&1 == 1, r.err == nil
}

func (r *RunReader) nextKey(mayRepeat bool) bool {
	if !r.More() {
		_ = r.End(r.entries) // Err gives it
		return false
	}
	shared := r.number("a shared prefix", uint64(len(r.key)))
	r.suffix = resize(r.suffix, int(r.number("a key's length", artfork.MaxKey-shared)))
	r.fill(r.suffix)
	// The writer shares all that it can, so the first byte nearly always decides.
	last := r.key[shared:]
	rises := len(r.suffix) > 0 && (len(last) == 0 || r.suffix[0] > last[0] || string(r.suffix) > string(last))
	if r.entries > 0 && !rises && (!mayRepeat || string(r.suffix) != string(last)) {
		r.Fail("the keys do not ascend")
	}
	r.key = append(r.key[:shared], r.suffix...)
	r.entries++
	return true
}
