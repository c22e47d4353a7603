package persist

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/upkeep"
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

func TestBackgroundWorkThatKeepsFailingRefusesWritesAtTheHardLimitUntilItSucceeds(t *testing.T) {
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
			t.Fatalf("below the limit the background work did not recover: %v, %+v", r.Log().Err(), stats)
		}

		full.Store(true)
		r.put(0)
		var err error
		for i := 0; err == nil && i < 1000; i++ {
			err = r.commit(0)
		}
		fails(t, err, errs.ErrFailed)
		fails(t, err, simfs.ErrFull)
		fails(t, r.Checkpoint(t.Context()), simfs.ErrFull)
		time.Sleep(time.Hour)
		if stats := r.Stats(); !stats.Refusing || stats.Failed || stats.JobFailures == 0 {
			t.Fatalf("while the disk is full: %+v", stats)
		}
		full.Store(false)
		time.Sleep(time.Second)
		r.churn(500, 300)
		r.reopen()
	})
}

func TestMergesThatKeepFailingGiveErrFailedBeforeTheDiskFills(t *testing.T) {
	for name, byProgram := range map[string]bool{"checkpoints in the background": false, "checkpoints by the program": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := partRig(t)
				r.opts.CheckpointBytes, r.opts.Tuning = 4<<10, Tuning{HardLimit: testHardLimit, PageRows: 8, SegmentBytes: 32 << 10}
				if byProgram {
					r.opts.CheckpointBytes = testHardLimit
				}
				r.open().put(every(1, 1000)...)
				synctest.Wait()
				name := format.SegmentFile.Name(r.files.Manifest().Tables[0].Segments[0].Number)
				r.write(name, flipped(r.contents()[name], 100)) // in the first page, which no checkpoint will read
				// Each round kills the pages of the last, but for two new ones that keep their segment alive.
				for round := 0; r.Log().Err() == nil; round++ {
					if round == 30 {
						t.Fatalf("writes go on: %+v", r.Stats())
					}
					r.put(append(every(8, 800)[1:], every(1, uint32(len(r.model))+16)[len(r.model):]...)...)
					if byProgram {
						r.checkpoint()
					}
					time.Sleep(time.Minute)
				}
				fails(t, r.commit(0), errs.ErrFailed, "compaction keeps failing", name)
			})
		})
	}
}

func TestMergesShrinkUntilTheyFitOnTheDiskWhileWritesGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := crowdedRig(t).open()
		r.put(every(1, crowdedRows)...)
		for round := range uint32(5) { // each spares some pages in every segment of the last
			r.checkpoint()
			r.put(slices.DeleteFunc(every(8, crowdedRows), func(link uint32) bool { return link/8%8 <= round })...)
		}
		r.checkpoint()
		if !r.keeper.DebtIsPastLimit() {
			t.Fatalf("too little is dead: %+v", r.Stats())
		}
		r.close()

		// The disk has room for what a pair of segments holds.
		var tooLarge atomic.Bool
		var failures atomic.Int64
		r.opts.Progress = func(p Progress) {
			tooLarge.Store(p.Task == "compact" && p.Total > 2*r.opts.Tuning.SegmentBytes)
		}
		r.sim.SetHook(func(c simfs.Call) error {
			if c.Op == simfs.Write && strings.HasSuffix(c.Name, string(format.SegmentFile)) && tooLarge.Load() {
				failures.Add(1)
				return simfs.ErrFull
			}
			return nil
		})
		r.opts.CheckpointBytes, r.opts.Tuning.Manual = 100, false
		r.open()
		for round := 0; r.keeper.DebtIsPastLimit() || failures.Load() < 10; round++ {
			if round == 300 {
				t.Fatalf("after %d failures: %+v", failures.Load(), r.Stats())
			}
			r.put(0, 1)
			time.Sleep(upkeep.FirstRetry)
		}
		r.sim.SetHook(nil)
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
			if size := r.Stats().DiskBytes; size > fresh*3/2+upkeep.MinDeadBytes {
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
		for range 2 { // one works, and one waits for its turn
			go func() { results <- r.Compact(t.Context()) }()
		}
		synctest.Wait()
		go func() {
			synctest.Wait()
			close(resume)
		}()
		ok(t, r.Close()) // it does not wait for the backup's reader
		_, err := reader.Read(make([]byte, 16))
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
			tick := r.keeper.Paced(t.Context(), func(int64) error { return nil })
			meanwhile()
			time.Sleep(time.Millisecond)
			start := time.Now()
			ok(t, tick(format.SyncBytes))
			return time.Since(start)
		}
		write := func() { r.put(1) }
		alone, beside := rest(func() {}), rest(write)
		r.keeper.Threshold.Store(1)
		if checkpointDue := rest(write); alone != 0 || beside != upkeep.RestFactor*time.Millisecond || checkpointDue != 0 {
			t.Errorf("it rested %v alone, %v beside a commit, and %v with a checkpoint due", alone, beside, checkpointDue)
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
			r.keeper.Threshold.Store(full / 2)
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

func TestADrainedTableLetsGoOfItsIndexFiles(t *testing.T) {
	const rows = 40_000
	r := partRig(t)
	r.opts.Tuning.SegmentBytes, r.opts.SyncInterval = 0, time.Hour
	r.open().put(every(1, rows)...)
	r.checkpoint()
	full := r.Stats().DiskBytes
	r.remove(every(1, rows)[10:]...)
	r.keeper.Threshold.Store(1)
	ok(t, r.Maintain(t.Context()))
	if left := r.Stats().DiskBytes; left > full/50 {
		t.Errorf("10 rows take %d bytes, where %d took %d", left, rows, full)
	}
	r.reopen()
}
