package format

import (
	"encoding/binary"
	"math"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/borrow"
)

// Tombstone is the link of a run's entry that removes its key from older runs.
const Tombstone = math.MaxUint32

// A RunWriter writes a sorted run of a B-tree index.
type RunWriter struct {
	*StreamWriter
	Entries   int64
	last, buf []byte
}

// Add appends an entry whose key is above the last one.
func (w *RunWriter) Add(key string, link uint32) error {
	shared := 0
	for shared < min(len(key), len(w.last)) && key[shared] == w.last[shared] {
		shared++
	}
	w.buf = binary.AppendUvarint(w.buf[:0], uint64(shared))
	w.buf = binary.AppendUvarint(w.buf, uint64(len(key)-shared))
	w.buf = append(w.buf, key[shared:]...)
	w.buf = binary.AppendUvarint(w.buf, uint64(link+1)) // a tombstone wraps to 0
	w.last = append(w.last[:shared], key[shared:]...)
	w.Entries++
	_, err := w.Write(w.buf)
	return err
}

// A RunReader reads a sorted run.
type RunReader struct {
	*StreamReader
	entries     int64
	key, suffix []byte
}

// Next returns the next entry, whose key is good until the next call. After the last, check Err.
func (r *RunReader) Next() (key string, link uint32, ok bool) {
	if !r.More() {
		_ = r.End(r.entries) // Err gives it
		return "", 0, false
	}
	shared := r.number("a shared prefix", uint64(len(r.key)))
	r.suffix = resize(r.suffix, int(r.number("a key's length", artfork.MaxKey-shared)))
	r.fill(r.suffix)
	if r.entries > 0 && string(r.suffix) <= string(r.key[shared:]) {
		r.Fail("the keys do not ascend")
	}
	r.key = append(r.key[:shared], r.suffix...)
	link = uint32(r.number("a link", math.MaxUint32)) - 1
	r.entries++
	return borrow.String(r.key), link, r.err == nil
}
