package drift

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"
)

// A memoryFile has only what OpenTrail needs.
type memoryFile struct {
	File
	data []byte
}

func (f *memoryFile) Load() ([]byte, error) { return f.data, nil }

func (f *memoryFile) Replace(data []byte) error {
	f.data = data
	return nil
}

// FuzzTrail opens records with good checksums, and a tail that a power cut may have left.
func FuzzTrail(f *testing.F) {
	first, second := appendRecord(nil, Mark{1, 2, 3, 4, 5, true}), appendRecord(nil, Mark{Index: 2})
	f.Add(slices.Concat(first[:markSize], second[:markSize]), second[:10])
	f.Add(slices.Concat(first[:markSize], second[:markSize]), appendRecord(nil, Mark{Index: 2, Sum: 1}))
	f.Fuzz(func(t *testing.T, marks, tail []byte) {
		var whole, ordered []byte
		for last := uint64(0); len(marks) >= markSize; marks = marks[markSize:] {
			whole = binary.LittleEndian.AppendUint32(append(whole, marks[:markSize]...), crc32.Checksum(marks[:markSize], castagnoli))
			if index := binary.LittleEndian.Uint64(marks); index > last && len(whole) == len(ordered)+recordSize {
				last, ordered = index, whole
			}
		}
		file := &memoryFile{data: slices.Concat(whole, tail)}
		trail, err := OpenTrail(file)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.HasPrefix(file.data, ordered) || len(file.data) != len(trail.marks)*recordSize {
			t.Fatalf("%d bytes of ordered records have left %d marks, and a file of %d bytes", len(ordered), len(trail.marks), len(file.data))
		}
		read := trail.After(0)
		if v := Judge(read, []Report{{"a", read}, {"b", read}, {"c", read}}, "a"); v.Finding == Outvoted {
			t.Fatalf("a node is outvoted by its own marks: %+v", v)
		}
	})
}
