package wal

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/wal/errs"
)

func TestFileOfAnotherLogFitsNowhereInTheChain(t *testing.T) {
	var logs [2]*fixture
	for i := range logs {
		f := create(t, Options{})
		for range 2 {
			f.add(row(1 + i))
			f.seal()
		}
		f.add(row(1 + i))
		must(t, f.Close())
		logs[i] = f
	}
	own, other := logs[0], logs[1]
	for number := uint64(1); number <= 3; number++ {
		disk := edited(t, own.disk, number, func([]byte) []byte { return contents(t, other.disk, number) })
		chain := Chain{FS: disk, Dir: dir, From: origin, Salt: own.Salt(1)}
		var salvaged history
		damage, err := chain.Salvage(salvaged.visit)
		must(t, err)
		if len(salvaged) != int(number)-1 || !own.history.hasPrefix(salvaged) {
			t.Errorf("with a foreign file %d, salvage gave %v", number, salvaged)
		}
		_, openErr := chain.Open(Options{}, nil)
		for _, err := range []error{openErr, chain.ReadFiles(own.Files(), nil), errors.Join(damage...)} {
			if !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), FileName(number)+" at offset 12: the file belongs to another store") {
				t.Errorf("with a foreign file %d: %v", number, err)
			}
		}
	}
}

func TestSplitCommitComesAFrameAtATime(t *testing.T) {
	f := create(t, Options{})
	want := make([]Record, 100)
	for i := range want {
		want[i] = Record{Op: Set, Link: uint32(i), Row: strings.Repeat("x", frameTarget/10)}
	}
	f.add(want...)
	f.seal()
	var got []Record
	for at, file := (Bookmark{}), f.Files()[0]; at.Offset < file.Size; {
		var err error
		at, err = Chain{FS: f.disk, Dir: dir, Splits: true}.ReadPart(file, at, 1, func(id uint64, records []Record) error {
			if id != file.Last || len(records) > 10 {
				t.Errorf("a visit has %d records of event %d", len(records), id)
			}
			got = append(got, records...)
			return nil
		})
		must(t, err)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the parts have %d records that are not the commit's", len(got))
	}
	must(t, f.Close())
}

func TestPartsOfAFileAddUpToIt(t *testing.T) {
	f := create(t, Options{})
	f.addRandom(20)
	f.add(randomCommit(f.rng, true)...)
	f.addRandom(20)
	f.seal()
	for _, bytes := range []int64{1, 300, 1 << 30} {
		var got history
		for at, file := (Bookmark{}), f.Files()[0]; at.Offset < file.Size; {
			var err error
			at, err = Chain{FS: f.disk, Dir: dir}.ReadPart(file, at, bytes, got.visit)
			must(t, err)
		}
		if !got.hasPrefix(f.history) {
			t.Errorf("parts of %d bytes gave %d commits of %d", bytes, len(got), len(f.history))
		}
	}
	must(t, f.Close())
}
