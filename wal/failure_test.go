package wal

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// fillDisk makes writes fail, after some more have succeeded, until the function is called. Before
// each change it cuts the power in a copy, which must hold a prefix with the synced commits in it.
func (f *fixture) fillDisk(after int, tried history) (free func()) {
	var freed atomic.Bool
	f.disk.SetHook(func(c simfs.Call) error {
		if !c.Op.Mutates() {
			return nil
		}
		s := session{history: tried, durable: int(f.Synced())}
		s.check(f.t.(*testing.T), f.disk.PowerCut(uint64(c.Step)), c.String())
		if c.Op != simfs.Write || freed.Load() {
			return nil
		}
		after--
		if after >= 0 {
			return nil
		}
		return simfs.ErrFull
	})
	return func() { freed.Store(true) }
}

func wantFull(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, errs.ErrFailed) || !errors.Is(err, simfs.ErrFull) {
		t.Fatalf("got %v, want ErrFailed for a full disk", err)
	}
}

func TestFullDiskRefusesCommitsOnlyWhileItIsFull(t *testing.T) {
	inBothModes(t, func(t *testing.T, opts Options) {
		for after := range 3 { // the commit takes three writes, and each is refused in turn
			f := create(t, opts)
			f.addRandom(3)
			must(t, f.Sync())
			large := slices.Repeat([]Record{row(frameTarget)}, 10)
			want := append(f.history, large, []Record{row(2)})
			free := f.fillDisk(after, want)
			_, err := f.AppendBatch(large)
			must(t, err)
			wantFull(t, f.Sync())
			_, err = f.Append(row(1))
			wantFull(t, err)
			if f.Fatal() != nil || f.Last() != 4 || f.Health().Failures != 1 {
				t.Fatalf("%v at event %d, with %+v", f.Fatal(), f.Last(), f.Health())
			}

			free()
			_, err = f.Append(row(2))
			must(t, errors.Join(err, f.Sync(), f.Err()))
			if f.Bytes() != int64(f.end()) {
				t.Errorf("the log counts %d bytes of %d", f.Bytes(), f.end())
			}
			must(t, f.Close())
			wantLog(t, f.disk.PowerCut(1), want)
		}
	})
}

func TestIdleLogHealsByItself(t *testing.T) {
	for _, opts := range []Options{{}, {SyncInterval: time.Millisecond}} {
		synctest.Test(t, func(t *testing.T) {
			f, want := create(t, opts), history{{row(100)}}
			free := f.fillDisk(0, want)
			_, err := f.Append(row(100))
			must(t, err)
			wantFull(t, f.Sync())
			time.Sleep(time.Second)
			free()
			time.Sleep(time.Second)
			must(t, f.Err())
			wantLog(t, f.disk.PowerCut(1), want)
			steps := f.disk.Steps()
			time.Sleep(time.Hour)
			if f.disk.Steps() != steps {
				t.Error("the healed log goes on with I/O")
			}
			must(t, f.Close())
		})
	}
}

func TestCommitThatCloseCouldNotWriteIsNeverAcknowledged(t *testing.T) {
	f := create(t, Options{})
	f.fillDisk(0, history{{row(100)}})
	id, err := f.Append(row(100))
	must(t, err)
	wantFull(t, f.Close())
	wantFull(t, f.Settle(id))
}

func TestSealOnAFullDiskLeavesTheLogUsable(t *testing.T) {
	for after := range 2 { // the next file's header, and the seal
		f := create(t, Options{})
		f.addRandom(3)
		free := f.fillDisk(after, append(f.history, []Record{row(1)}))
		if _, err := f.Seal(); !errors.Is(err, simfs.ErrFull) || f.Err() != nil {
			t.Fatalf("Seal gave %v, and the log has %v", err, f.Err())
		}
		free()
		f.add(row(1))
		f.seal()
		must(t, f.Close())
		wantLog(t, f.disk, f.history)
	}
}

func TestHealthCountsEachSyncInItsBucket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := create(t, Options{})
		for _, took := range []time.Duration{0, SyncBound(3) - 1, SyncBound(3), time.Hour} {
			f.disk.SetHook(func(c simfs.Call) error {
				if c.Op == simfs.Sync {
					time.Sleep(took)
				}
				return nil
			})
			f.add(row(1))
		}
		want := Health{Syncs: 4, SyncTime: time.Hour + 2*SyncBound(3) - 1, SyncBuckets: [20]int64{0: 1, 3: 1, 4: 1, 19: 1}}
		if got := f.Health(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		must(t, f.Close())
	})
}
