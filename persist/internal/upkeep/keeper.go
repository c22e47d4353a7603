// Package upkeep keeps a store's log short and its disk free of dead pages: it decides when to
// checkpoint and to merge, does both, and slows writers that outrun it.
package upkeep

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist/internal/store"
)

// A Keeper does the upkeep of one store.
type Keeper struct {
	store           *store.Store
	checkpointBytes int64 // the size of log that starts a checkpoint; 0: in proportion to the data

	Threshold  atomic.Int64 // the size of log at which a checkpoint is due
	ceiling    atomic.Int64 // the most segments in the next merge
	growing    atomic.Bool  // the last checkpoint mostly added rows
	removals   removals
	stopEasing func() // not nil while a job raises the limit at which writers wait; guarded by the job lock

	wake       chan struct{}
	background sync.WaitGroup
	closeOnce  sync.Once
	closeErr   error
	failures   atomic.Int64 // rounds of background work
	overtime   atomic.Bool  // Close has waited long enough for a checkpoint

	checkpoints, compactions, preemptions atomic.Int64
}

// New takes charge of a store whose log is not open yet.
func New(s *store.Store, checkpointBytes int64) *Keeper {
	k := &Keeper{store: s, checkpointBytes: checkpointBytes, wake: make(chan struct{}, 1)}
	k.ceiling.Store(MergeCeiling)
	k.growing.Store(k.storeBytes() < minThreshold)
	k.retune()
	s.Switching = k.switching
	return k
}

// OpenLog opens the store's log, and follows its growth from then on.
func (k *Keeper) OpenLog(ctx context.Context) error {
	return k.store.OpenLog(ctx, k.logGrew, k.removals.add)
}

func (k *Keeper) switching(releasesLog bool) (switched func()) {
	resumeEasing := func() {}
	if releasesLog {
		resumeEasing = k.suspendEasing()
	}
	return func() {
		k.retune()
		resumeEasing()
		k.nudge() // a checkpoint or a merge may be due now
	}
}

// Counts is what a keeper has done.
type Counts struct{ Checkpoints, Compactions, Preemptions int64 }

// Counts takes no lock.
func (k *Keeper) Counts() Counts {
	return Counts{k.checkpoints.Load(), k.compactions.Load(), k.preemptions.Load()}
}
