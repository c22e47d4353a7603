package persist

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/wal/vfs/simfs"
)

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

func TestLogStaysNearThreeHardLimits(t *testing.T) {
	for name, c := range map[string]struct {
		job, deletion time.Duration
		compacts      bool
		mostLimits    float64
	}{
		"slow deletions":   {job: time.Second, deletion: 10 * time.Millisecond, mostLimits: 2.5},
		"slow jobs":        {job: 3 * time.Second, mostLimits: 3.1},
		"endless Compacts": {job: 3 * time.Second, compacts: true, mostLimits: 3.2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const rows = 1500
				r := backgroundRig(t)
				r.put(every(1, rows)...)
				synctest.Wait()
				r.sim.SetHook(func(call simfs.Call) error {
					if createsDirectory(call) {
						time.Sleep(c.job)
					} else if call.Op == simfs.Remove {
						time.Sleep(c.deletion)
					}
					return nil
				})
				ctx, cancel := context.WithCancel(t.Context())
				var compactor sync.WaitGroup
				compactor.Go(func() {
					for c.compacts && r.Compact(ctx) == nil {
						time.Sleep(time.Millisecond)
					}
				})
				var most int64
				for range 4000 {
					r.put(r.random.Uint32N(rows))
					most = max(most, r.Log().Bytes())
					time.Sleep(time.Microsecond)
				}
				cancel()
				compactor.Wait()
				if limits := float64(most) / testHardLimit; limits < 1.5 || limits > c.mostLimits {
					t.Errorf("the log reached %.2f hard limits, want 1.5 to %v", limits, c.mostLimits)
				}
				r.sim.SetHook(nil)
				r.reopen()
			})
		})
	}
}

func TestJobInsideAnotherSharesItsAllowance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := backgroundRig(t)
		var writer sync.WaitGroup
		ok(t, r.files.RunJob(t.Context(), func(context.Context) error {
			defer r.keeper.Ease()()
			writer.Go(func() { r.churn(1000, 300) })
			var size int64
			for range 5 {
				end := r.keeper.Ease()
				time.Sleep(time.Second)
				synctest.Wait()
				end()
				before := size
				size = r.Log().Bytes()
				if size <= before || size > 2*testHardLimit {
					t.Errorf("the log went from %d to %d bytes", before, size)
				}
			}
			return nil
		}))
		writer.Wait()
		r.reopen()
	})
}
