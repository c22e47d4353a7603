package format

import (
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/wal/vfs"
)

// FuzzArchive reads an archive of one block, in either format, whose sizes and checksums are right.
// place is the rest of the block's header: its revisions, and since format 3 its changes and time.
func FuzzArchive(f *testing.F) {
	b := NewBlockBuilder(4)
	b.Begin(5, 1000)
	b.Add(history.Change{After: "\x01a"}, 1)
	b.End()
	b.Begin(9, 2000)
	b.Add(history.Change{Before: "\x01a", After: "\x01b"}, 1)
	b.Add(history.Change{Before: "\x01c"}, 2)
	b.End()
	raw, w := slices.Clone(b.raw), newDir().AppendArchive(Archive{Number: 1})
	w.Add(b)
	place := w.pending[archiveHeaderSize:][20:blockHeaderSize]
	seeds := [][2][]byte{{place, raw}, {place[:16], []byte("\x00\x01\x00\x02\x01a" + "\x03\x01\x02\x01a\x02\x01b")}}
	for _, seed := range seeds {
		if commits, err := readOneBlock(seed[0], []byte{1, 2}, seed[1]); err != nil || len(commits) != 2 {
			f.Fatalf("a seed gives %v, %v", commits, err)
		}
		f.Add(seed[0], []byte{1, 2}, seed[1])
	}
	f.Fuzz(func(t *testing.T, place, filter, raw []byte) {
		commits, err := readOneBlock(place, filter, raw)
		corruptOrNil(t, err)
		previous := uint64(4)
		for _, c := range commits {
			if c.Previous != previous || c.Revision <= previous || c.Revision > 9 {
				t.Fatalf("commit %+v follows revision %d", c, previous)
			}
			previous = c.Revision
			for _, change := range c.Changes {
				bad := func(row string) bool { return row != "" && wordPlan.Validate(row) != nil }
				if change.Before+change.After == "" || bad(change.Before) || bad(change.After) {
					t.Fatalf("revision %d has the change %q", c.Revision, change)
				}
			}
		}
	})
}

// readOneBlock writes an archive of revisions 5 to 9, and reads it.
func readOneBlock(place, filter, raw []byte) ([]history.Commit, error) {
	a := Archive{Number: 1, First: 5, Last: 9, LastBlock: archiveHeaderSize}
	if len(place) > 16 {
		a.Format = Version
	}
	var header []byte
	commits := s2.Encode(nil, raw)
	for _, part := range [][]byte{filter, commits} {
		header = le.AppendUint32(le.AppendUint32(header, uint32(len(part))), Checksum(0, part))
	}
	header = slices.Concat(header, place, make([]byte, blockHeaderSize))[:a.blockHeaderSize()-checksumSize]
	a.Checksum = Checksum(0, header)
	d, data := newDir(), slices.Concat(le.AppendUint32(a.header(), a.Checksum), header, filter, commits)
	a.Size = int64(len(data))
	if err := vfs.WriteFile(d.FS, d.Join(a.Name()), data); err != nil {
		return nil, err
	}
	r := must(d.OpenArchive(a))
	defer r.Close()
	block, err := r.Next(Block{})
	if err != nil {
		return nil, err
	}
	must(r.Filter(block)).MayHave(HashKey(raw))
	return r.Commits(block, wordPlan)
}
