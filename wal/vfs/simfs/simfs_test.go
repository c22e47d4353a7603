package simfs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/wal/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func describe(t *testing.T, disk *FS) string {
	t.Helper()
	names, err := disk.List("/")
	must(t, err)
	for i, name := range names {
		data, err := vfs.ReadFile(disk, name)
		must(t, err)
		names[i] = fmt.Sprintf("%s=%s", name, strings.ReplaceAll(string(data), "\x00", "0"))
	}
	return strings.Join(names, " ")
}

// wantOutcomes checks the set of states that power cuts leave, and that a seed picks one.
func wantOutcomes(t *testing.T, disk *FS, want ...string) {
	t.Helper()
	seen := map[string]bool{}
	for seed := range uint64(1000) {
		state := describe(t, disk.PowerCut(seed))
		if again := describe(t, disk.Kill().PowerCut(seed)); again != state {
			t.Fatalf("seed %d gave %q, then %q", seed, state, again)
		}
		seen[state] = true
	}
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func durableFile(t *testing.T, text string) (*FS, vfs.File) {
	disk := New(1)
	must(t, errors.Join(vfs.WriteFile(disk, "f", []byte(text)), disk.SyncDir("/")))
	f, err := disk.OpenWrite("f")
	must(t, err)
	return disk, f
}

func write(f vfs.File, text string, offset int64) error {
	_, err := f.WriteAt([]byte(text), offset)
	return err
}

func TestUnsyncedWriteIsDroppedOrTorn(t *testing.T) {
	disk, f := durableFile(t, "s")
	must(t, write(f, "ab", 1))
	wantOutcomes(t, disk, "f=s", "f=sa", "f=sab", "f=sa0", "f=s00")
	must(t, f.Sync())
	wantOutcomes(t, disk, "f=sab")
}

func TestUnsyncedWritesAreReordered(t *testing.T) {
	disk, f := durableFile(t, "..")
	must(t, errors.Join(write(f, "a", 0), write(f, "b", 1)))
	wantOutcomes(t, disk, "f=..", "f=a.", "f=.b", "f=ab")
}

func TestUnsyncedNamesSurviveInAnySubset(t *testing.T) {
	disk, f := durableFile(t, "old")
	must(t, errors.Join(vfs.WriteFile(disk, "tmp", []byte("new")), disk.SyncDir("/")))
	if disk.Rename("tmp", "f") == nil || disk.Remove("f") == nil {
		t.Fatal("replaced or removed an open file")
	}
	must(t, errors.Join(f.Close(), vfs.WriteFile(disk, "g", nil), disk.Rename("tmp", "f")))
	wantOutcomes(t, disk, "f=old tmp=new", "f=old g= tmp=new", "f=new", "f=new g=")
	must(t, disk.SyncDir("/"))
	wantOutcomes(t, disk, "f=new g=")
}

func TestFailedSyncIsNotMadeGoodByTheNext(t *testing.T) {
	disk, f := durableFile(t, "")
	const text = "each of these bytes is a write of its own"
	for i := range text {
		must(t, write(f, text[i:i+1], int64(i)))
	}
	disk.FailAt(disk.Steps()+1, ErrIO)
	if err := f.Sync(); !errors.Is(err, ErrIO) {
		t.Fatal(err)
	}
	must(t, f.Sync())
	if cached, stored := describe(t, disk.Kill()), describe(t, disk.PowerCut(1)); cached != "f="+text || stored == cached {
		t.Fatalf("cached %q, stored %q", cached, stored)
	}
}

func TestCrashStopsHalfWayThroughAWrite(t *testing.T) {
	disk, f := durableFile(t, "")
	disk.CrashAt(disk.Steps() + 2)
	must(t, write(f, "a", 0))
	for _, err := range []error{write(f, "bcde", 1), write(f, "xx", 0), f.Sync(), disk.Mkdir("d")} {
		if !errors.Is(err, ErrCrashed) {
			t.Fatal(err)
		}
	}
	if got := describe(t, disk.Kill()); got != "f=abc" {
		t.Fatal(got)
	}
}
