package wal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

const dir = "/"

var origin = Position{File: 1}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pathOf(number uint64) string { return filepath.Join(dir, FileName(number)) }

func row(size int) Record { return Record{Op: Set, Row: strings.Repeat("r", size)} }

// randomCommit gives a few small records, or if large, enough for three frames.
func randomCommit(rng *rand.Rand, large bool) []Record {
	count, size := 1+rng.IntN(3), 1+rng.IntN(30)
	if large {
		count, size = 5, frameTarget/2
	}
	records := make([]Record, count)
	for i := range records {
		r := Record{Op: Op(1 + rng.IntN(3)), Table: rng.Uint32() >> rng.IntN(33), Link: rng.Uint32() >> rng.IntN(33)}
		if rng.IntN(2) == 0 {
			r.Auto = rng.Uint64() >> rng.IntN(65)
		}
		if r.Op == Set || large {
			r.Row = strings.Repeat(string(rune('a'+rng.IntN(26))), size)
		}
		records[i] = r
	}
	return records
}

// history holds commit i+1 at index i.
type history [][]Record

func (h *history) visit(id uint64, records []Record) error {
	if id != uint64(len(*h))+1 {
		return fmt.Errorf("event %d follows event %d", id, len(*h))
	}
	*h = append(*h, slices.Clone(records))
	return nil
}

func (h history) hasPrefix(prefix history) bool {
	return len(prefix) <= len(h) && slices.EqualFunc(h[:len(prefix)], prefix, slices.Equal)
}

// fixture is an open log with the commits that it should hold.
type fixture struct {
	*Log
	t       testing.TB
	disk    *simfs.FS
	rng     *rand.Rand
	history history
}

func create(t testing.TB, opts Options) *fixture {
	t.Helper()
	disk := simfs.New(1)
	must(t, Create(disk, dir, origin))
	return reopen(t, disk, opts)
}

func reopen(t testing.TB, disk *simfs.FS, opts Options) *fixture {
	t.Helper()
	f := &fixture{t: t, disk: disk}
	var err error
	f.Log, err = Open(disk, dir, origin, opts, f.history.visit)
	must(t, err)
	f.rng = rand.New(rand.NewPCG(f.Last(), 7))
	return f
}

func (f *fixture) add(records ...Record) {
	f.t.Helper()
	id, err := f.AppendBatch(records)
	must(f.t, err)
	must(f.t, f.history.visit(id, records))
	must(f.t, f.Settle(id))
}

func (f *fixture) addRandom(commits int) {
	f.t.Helper()
	for range commits {
		f.add(randomCommit(f.rng, false)...)
	}
}

func (f *fixture) seal() Position {
	f.t.Helper()
	next, err := f.Seal()
	must(f.t, err)
	return next
}

func (f *fixture) end() int { return int(f.Files()[len(f.Files())-1].Size) }

func wantLog(t testing.TB, disk vfs.FS, want history) {
	t.Helper()
	var got history
	_, err := Read(disk, dir, origin, got.visit)
	must(t, err)
	if len(got) != len(want) || !want.hasPrefix(got) {
		t.Fatalf("the log has %d commits, which are not the %d expected", len(got), len(want))
	}
}

// wantCorrupt checks that Open names the file and changes nothing.
func wantCorrupt(t testing.TB, disk *simfs.FS, number uint64) {
	t.Helper()
	forbidChanges(t, disk)
	_, err := Open(disk, dir, origin, Options{}, nil)
	if !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), FileName(number)+" at offset ") {
		t.Fatalf("got %v, want ErrCorrupt in %s", err, FileName(number))
	}
	if disk.OpenFiles() != 0 {
		t.Fatal("a refused Open left a file open")
	}
}

func forbidChanges(t testing.TB, disk *simfs.FS) {
	disk.SetHook(func(c simfs.Call) error {
		if c.Op.Mutates() {
			t.Errorf("unexpected %v", c)
		}
		return nil
	})
}

func contents(t testing.TB, disk vfs.FS, number uint64) []byte {
	t.Helper()
	data, err := vfs.ReadFile(disk, pathOf(number))
	must(t, err)
	return data
}

// edited returns a copy of disk with one log file changed.
func edited(t testing.TB, disk *simfs.FS, number uint64, edit func([]byte) []byte) *simfs.FS {
	t.Helper()
	disk = disk.Kill()
	must(t, vfs.WriteFile(disk, pathOf(number), edit(contents(t, disk, number))))
	return disk
}

func flip(bit int) func([]byte) []byte {
	return func(b []byte) []byte {
		b[bit/8] ^= 1 << (bit % 8)
		return b
	}
}

func cut(length int) func([]byte) []byte { return func(b []byte) []byte { return b[:length] } }
