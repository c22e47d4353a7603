package wal

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// fill appends until the disk refuses a commit. Every one before it has to reach the disk.
func (f *fixture) fill() {
	for {
		records := randomCommit(f.rng, f.rng.IntN(200) == 0)
		id, err := f.AppendBatch(records)
		if err != nil {
			wantFull(f.t.(*testing.T), err)
			must(f.t, f.Sync())
			return
		}
		must(f.t, f.history.visit(id, records))
		switch f.rng.IntN(100) {
		case 0:
			if _, err := f.Seal(); !vfs.IsFull(err) {
				must(f.t, err)
			}
		case 1, 2, 3, 4, 5:
			must(f.t, f.Sync())
		}
	}
}

func TestFullDiskRefusesACommitBeforeItIsQueued(t *testing.T) {
	inBothModes(t, func(t *testing.T, opts Options) {
		f := create(t, opts)
		for _, free := range []int64{1, 300, 5000, 200_000, 1 << 20} {
			f.disk.SetFree(free)
			f.fill()
			if !f.Full() || f.Err() != nil || f.Last() != uint64(len(f.history)) {
				t.Fatalf("with %d bytes free: event %d after %d commits, and the error %v", free, f.Last(), len(f.history), f.Err())
			}
			wantLog(t, f.disk.PowerCut(1), f.history)
		}
		must(t, f.Close())
	})
}

func TestCommitThatDoesNotFitKeepsNoSmallOneOut(t *testing.T) {
	f := create(t, Options{})
	f.disk.SetFree(100_000)
	_, err := f.AppendBatch(slices.Repeat([]Record{row(1000)}, 100))
	wantFull(t, err)
	f.add(slices.Repeat([]Record{row(1000)}, 98)...)
	must(t, f.Close())
	wantLog(t, f.disk, f.history)
}

func TestReserveIsLentThoughWritersKeepTrying(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const reserve = 10_000
		f := create(t, Options{})
		f.SetReserve(reserve)
		f.disk.SetFree(3 * reserve)
		for !f.Full() {
			if _, err := f.Append(row(1)); err == nil {
				f.history = append(f.history, []Record{row(1)})
			}
		}
		end := f.LendReserve()
		refusal := make(chan error)
		go func() {
			_, err := f.Append(row(1))
			refusal <- err
		}()
		synctest.Wait()
		must(t, vfs.WriteFile(f.disk, "/manifest", make([]byte, reserve)))
		end()
		wantFull(t, <-refusal)

		must(t, f.disk.Remove("/manifest"))
		defer f.LendReserve()()
		f.disk.SetFree(2 * reserve)
		f.add(row(1)) // a loan that goes on and on holds up no writer for good
		must(t, f.Close())
		wantLog(t, f.disk, f.history)
	})
}

func TestCommitsQueuedDuringASealHaveSpaceInTheNextFile(t *testing.T) {
	f := create(t, Options{SyncInterval: time.Hour})
	f.addRandom(3)
	must(t, f.Sync())
	f.disk.SetHook(func(c simfs.Call) error {
		if c.Op == simfs.Sync && c.Name == pathOf(1) {
			f.add(row(1000))
			f.disk.SetFree(0)
		}
		return nil
	})
	f.seal()
	f.disk.SetHook(nil)
	must(t, errors.Join(f.Sync(), f.Close()))
	if len(f.history) != 4 {
		t.Fatalf("%d commits, want one during the seal", len(f.history))
	}
	wantLog(t, f.disk, f.history)
}
