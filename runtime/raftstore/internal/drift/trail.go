// Package drift keeps a mark of what each command did on a node, and compares the marks of the nodes.
//
// A node judges only itself, so that one which has drifted cannot stop the sound ones.
package drift

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"sync"
)

// A Mark is the outcome of the command at a log index, and checksums of the tables after it.
type Mark struct {
	Index   uint64
	Layout  uint64 // marks with the same layout can be compared by Sum
	Sum     uint64 // of the rows and the counters
	Tables  uint32 // marks with the same tables can be compared by Counts
	Counts  uint32 // of the number of rows in each table
	Refused bool   // the command was rolled back
}

// Contradicts reports whether two marks of one command show that it has left different tables.
func (m Mark) Contradicts(other Mark) bool {
	return m.Layout == other.Layout && m.Sum != other.Sum || m.Tables == other.Tables && m.Counts != other.Counts
}

// Find returns the mark at an index, from marks in the order of their indexes.
func Find(marks []Mark, index uint64) (mark Mark, found bool) {
	at, found := search(marks, index)
	if found {
		mark = marks[at]
	}
	return mark, found
}

func search(marks []Mark, index uint64) (at int, found bool) {
	return slices.BinarySearchFunc(marks, index, func(m Mark, index uint64) int { return cmp.Compare(m.Index, index) })
}

// A record is the fields of a Mark, little-endian, and then their CRC-32C.
const (
	markSize   = 33
	recordSize = markSize + 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendRecord(out []byte, m Mark) []byte {
	le := binary.LittleEndian
	out = le.AppendUint64(le.AppendUint64(le.AppendUint64(out, m.Index), m.Layout), m.Sum)
	out = append(le.AppendUint32(le.AppendUint32(out, m.Tables), m.Counts), 0)
	if m.Refused {
		out[len(out)-1] = 1
	}
	return le.AppendUint32(out, crc32.Checksum(out[len(out)-markSize:], castagnoli))
}

func readRecord(data []byte) (m Mark, whole bool) {
	le := binary.LittleEndian
	if len(data) < recordSize || le.Uint32(data[markSize:]) != crc32.Checksum(data[:markSize], castagnoli) {
		return m, false
	}
	return Mark{le.Uint64(data), le.Uint64(data[8:]), le.Uint64(data[16:]), le.Uint32(data[24:]), le.Uint32(data[28:]), data[32] == 1}, true
}

// A File keeps a trail from one run of a node to the next.
type File interface {
	Load() ([]byte, error)
	Append([]byte) error
	Sync() error
	Replace([]byte) error // atomically and durably
	io.Closer
}

// Window is the most marks that nodes exchange at a time. It is several seconds of commands at full speed.
const Window = 1 << 16

// A Trail is a node's marks, in the order of the log. One goroutine adds to it, one at a time may call
// Save, and any can read it.
type Trail struct {
	file File

	mu        sync.Mutex
	marks     []Mark
	unwritten []byte
}

// OpenTrail reads a file up to its first record that is not whole, or not in order. A power cut can leave a
// part of a record, or old contents of the disk.
func OpenTrail(file File) (*Trail, error) {
	data, err := file.Load()
	if err != nil {
		return nil, err
	}
	t := &Trail{file: file}
	for at := 0; at < len(data); at += recordSize {
		mark, whole := readRecord(data[at:])
		if !whole || mark.Index <= t.Last() {
			return t, file.Replace(data[:at])
		}
		t.marks = append(t.marks, mark)
	}
	return t, nil
}

// Add notes a mark that is later than all others.
func (t *Trail) Add(m Mark) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.marks, t.unwritten = append(t.marks, m), appendRecord(t.unwritten, m)
}

// Flush hands the new marks to the operating system. They then outlast the process, but not a power cut.
func (t *Trail) Flush() (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unwritten) > 0 {
		err = t.file.Append(t.unwritten)
		t.unwritten = t.unwritten[:0]
	}
	return err
}

// Save makes the flushed marks durable. It keeps those from the log's first index on, which a node that is
// sent those entries may ask for, and at least a Window more for a node that has them but has not applied them.
func (t *Trail) Save(firstIndex uint64) error {
	if err := t.shorten(firstIndex); err != nil {
		return err
	}
	return t.file.Sync()
}

// shorten waits until half of the marks can go, so that it writes each mark once on average.
func (t *Trail) shorten(firstIndex uint64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	first, _ := search(t.marks, firstIndex)
	start := first - Window
	if start <= len(t.marks)/2 {
		return nil
	}
	data := make([]byte, 0, (len(t.marks)-start)*recordSize)
	for _, m := range t.marks[start:] {
		data = appendRecord(data, m)
	}
	if err := t.file.Replace(data); err != nil {
		return err
	}
	t.marks, t.unwritten = slices.Clone(t.marks[start:]), nil
	return nil
}

// At returns the mark at an index.
func (t *Trail) At(index uint64) (mark Mark, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Find(t.marks, index)
}

// Last returns the index of the last mark, or 0.
func (t *Trail) Last() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.marks) == 0 {
		return 0
	}
	return t.marks[len(t.marks)-1].Index
}

// After returns the first Window of the marks after an index.
func (t *Trail) After(index uint64) []Mark {
	t.mu.Lock()
	defer t.mu.Unlock()
	start, _ := search(t.marks, index+1)
	return slices.Clone(t.marks[start:min(start+Window, len(t.marks))])
}
