package persist

import (
	"context"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

const testHardLimit = 16 << 10

func backgroundRig(t *testing.T) *rig {
	r := partRig(t)
	r.opts.CheckpointBytes, r.opts.Tuning.HardLimit, r.opts.Tuning.Manual = 4<<10, testHardLimit, false
	return r.open()
}

func createsDirectory(c simfs.Call) bool {
	return c.Op == simfs.Create && strings.HasSuffix(c.Name, string(format.DirectoryFile))
}

func TestWritersAreSlowedPastTheHardLimitAndLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, resume := backgroundRig(t), make(chan struct{})
		r.sim.SetHook(func(c simfs.Call) error {
			if createsDirectory(c) {
				<-resume
			}
			return nil
		})
		var writer sync.WaitGroup
		writer.Go(func() { r.churn(2000, 300) })

		// The clock is the test's own, and stands still until the writer is blocked.
		var sizes []int64
		for range 4 {
			synctest.Wait()
			sizes = append(sizes, r.Stats().LogBytes)
			time.Sleep(time.Second)
		}
		close(resume)
		writer.Wait()
		if sizes[0] > testHardLimit+300 || sizes[3] > 2*testHardLimit || sizes[3] <= sizes[2] || sizes[3]-sizes[2] >= sizes[1]-sizes[0] {
			t.Errorf("the log grew through %v, want it to pass %d ever more slowly", sizes, testHardLimit)
		}
		r.reopen()
	})
}

func TestLaneThatKeepsFailingGivesErrFailedOnlyAtTheHardLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := backgroundRig(t)
		var full atomic.Bool
		r.sim.SetHook(func(c simfs.Call) error {
			if createsDirectory(c) && full.Load() {
				return simfs.ErrFull
			}
			return nil
		})
		full.Store(true)
		r.churn(80, 300)
		time.Sleep(time.Minute)
		full.Store(false)
		time.Sleep(time.Minute)
		if stats := r.Stats(); r.Log().Err() != nil || stats.Checkpoints != 1 {
			t.Fatalf("below the limit the lane did not recover: %v, %+v", r.Log().Err(), stats)
		}

		full.Store(true)
		r.put(0)
		var err error
		for i := 0; err == nil && i < 1000; i++ {
			err = r.commit(0)
		}
		fails(t, err, errs.ErrFailed)
		fails(t, err, simfs.ErrFull)
		fails(t, r.Checkpoint(t.Context()), errs.ErrFailed)
		r.close()
		full.Store(false)
		r.open().churn(500, 300)
		r.reopen()
	})
}

func TestDiskLevelsOffUnderOverwrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := backgroundRig(t)
		r.put(every(1, 4000)...)
		synctest.Wait()
		fresh := r.Stats().DiskBytes
		for range 60 {
			for range 40 {
				r.put(r.random.Uint32N(4000))
			}
			synctest.Wait()
			if size := r.Stats().DiskBytes; size > fresh*3/2+minDeadBytes {
				t.Fatalf("the disk went from %d to %d bytes", fresh, size)
			}
		}
		if stats := r.Stats(); stats.Compactions == 0 {
			t.Errorf("stats %+v", stats)
		}
		r.reopen()
	})
}

func TestCloseCancelsCompactAndBackup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, resume := partRig(t).open(), make(chan struct{})
		r.fragment()
		r.sim.SetHook(func(c simfs.Call) error {
			if createsDirectory(c) {
				<-resume
			}
			return nil
		})
		results := make(chan error, 3)
		reader, writer := io.Pipe()
		go func() { results <- r.Backup(t.Context(), writer) }()
		for range 2 { // one works, and one waits for the lane
			go func() { results <- r.Compact(t.Context()) }()
		}
		synctest.Wait()
		go func() {
			synctest.Wait()
			close(resume)
		}()
		ok(t, r.Close()) // it does not wait for the backup's reader
		_, err := reader.Read(make([]byte, backupHeaderSize))
		ok(t, err)
		_, err = reader.Read(make([]byte, 4))
		ok(t, err)
		for range cap(results) {
			fails(t, <-results, errs.ErrClosed)
		}
		r.open()
	})
}

func TestMaintenanceBesideWrites(t *testing.T) {
	r := backgroundRig(t)
	var done atomic.Bool
	var jobs sync.WaitGroup
	for _, job := range []func(context.Context) error{
		r.Compact, r.Verify, func(ctx context.Context) error { return r.Backup(ctx, io.Discard) },
	} {
		jobs.Go(func() {
			for !done.Load() {
				if err := job(t.Context()); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	r.churn(3000, 500)
	done.Store(true)
	jobs.Wait()
	r.reopen()
}

func TestMergeRestsOnlyBesideSyncedCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := partRig(t).open()
		// rest returns how long a merge rests after work that took a millisecond of the test's clock.
		rest := func(meanwhile func()) time.Duration {
			tick := r.paced(t.Context(), func(int64) error { return nil })
			meanwhile()
			time.Sleep(time.Millisecond)
			start := time.Now()
			ok(t, tick(format.SyncBytes))
			return time.Since(start)
		}
		write := func() { r.put(1) }
		alone, beside := rest(func() {}), rest(write)
		r.threshold.Store(1)
		if foldDue := rest(write); alone != 0 || beside != restFactor*time.Millisecond || foldDue != 0 {
			t.Errorf("it rested %v alone, %v beside a commit, and %v with a fold due", alone, beside, foldDue)
		}
	})
}

func TestMassDeletesStartACheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := partRig(t)
		r.opts.Tuning.Manual = false
		r.open().put(every(1, 2000)...)
		r.checkpoint()
		full := r.Stats().DiskBytes
		// remove lifts the threshold's floor, which only a far larger store passes.
		remove := func(links []uint32) Stats {
			r.threshold.Store(full / 2)
			r.remove(links...)
			synctest.Wait()
			return r.Stats()
		}
		if stats := remove(every(1, 600)); stats.Checkpoints != 1 {
			t.Errorf("after a few deletes: %+v", stats)
		}
		r.reopen() // which must not forget those
		if stats := remove(every(1, 1200)[600:]); stats.Checkpoints != 1 || stats.DiskBytes > full*2/3 {
			t.Errorf("after deleting most of %d bytes: %+v", full, stats)
		}
		if stats := remove([]uint32{1999}); stats.Checkpoints != 1 {
			t.Errorf("after one more delete: %+v", stats)
		}
		r.reopen()
	})
}
