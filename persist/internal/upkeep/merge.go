package upkeep

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
)

const (
	// A step of a merge empties up to MergeCeiling segments, and after failures as few as MinimumMerge.
	MergeCeiling = 32
	MinimumMerge = 1
	// MinDeadBytes is the least that a merge in the background is to free.
	MinDeadBytes = 64 << 10
	// Beside commits that wait for their sync, a merge rests RestFactor times as long as it works.
	RestFactor = 30
	maxRest    = 500 * time.Millisecond
)

// Compact checkpoints, and then moves the live pages out of every segment that has dead ones.
func (k *Keeper) Compact(ctx context.Context) error {
	return k.store.RunJob(ctx, func(ctx context.Context) error {
		checkpointAndCatchUp := func() error {
			if err := k.checkpoint(ctx, toShrink); err != nil {
				return err
			}
			return k.catchUp(ctx)
		}
		if err := checkpointAndCatchUp(); err != nil {
			return err
		}
		// Newer segments are left alone, or writers could keep this going for ever.
		newer := k.store.NextFile
		wanted := func(segment format.Segment) bool { return segment.Number < newer && segment.Dead() > 0 }
		for plan := k.firstMerge(wanted); plan != nil; plan = k.firstMerge(wanted) {
			err := k.merge(ctx, plan, k.yieldsToCheckpoint)
			if err == nil && k.checkpointIsDue() {
				err = checkpointAndCatchUp()
			}
			if err != nil {
				return err
			}
		}
		return k.rebase(ctx, toShrink)
	})
}

// A mergePlan is the segments of a table that should go, the most worthwhile first.
type mergePlan struct {
	table   *format.Table
	victims []format.Segment
}

func planMerge(t *format.Table, wanted func(format.Segment) bool) *mergePlan {
	victims := slices.DeleteFunc(slices.Clone(t.Segments), func(s format.Segment) bool { return !wanted(s) })
	if len(victims) == 0 {
		return nil
	}
	liveShare := func(s format.Segment) float64 { return float64(s.Live) / float64(s.Size) }
	slices.SortStableFunc(victims, func(a, b format.Segment) int { return cmp.Compare(liveShare(a), liveShare(b)) })
	return &mergePlan{t, victims}
}

// firstMerge plans a merge for the first table that has a wanted segment.
func (k *Keeper) firstMerge(wanted func(format.Segment) bool) *mergePlan {
	for _, t := range k.store.Manifest().Tables {
		if plan := planMerge(t, wanted); plan != nil {
			return plan
		}
	}
	return nil
}

// isInDebt reports whether a table would have too many dead pages even after so many bytes were freed.
func isInDebt(t *format.Table, freed int64) bool {
	_, dead := t.PageBytes()
	return dead-freed > mostDead(t)
}

func mostDead(t *format.Table) int64 {
	live, _ := t.PageBytes()
	return max(live/2, MinDeadBytes)
}

// dueMerge plans a merge for the table with the most dead pages among those in debt. Each victim is a
// quarter dead, so a merge copies at most three times what it frees.
func (k *Keeper) dueMerge() (plan *mergePlan) {
	var most int64
	for _, t := range k.store.Manifest().Tables {
		if _, dead := t.PageBytes(); dead > most && isInDebt(t, 0) {
			plan, most = planMerge(t, func(s format.Segment) bool { return s.Dead() > s.Live/3 }), dead
		}
	}
	return plan
}

// An enough says whether a merge stops short, when it has freed so many of a table's dead bytes.
type enough func(t *format.Table, freed int64) bool

func never(*format.Table, int64) bool { return false }

// yieldsToCheckpoint lets a checkpoint that is due go first, as soon as the table is out of debt. If it
// went first regardless, writers that keep one due would pile up dead pages for ever.
func (k *Keeper) yieldsToCheckpoint(t *format.Table, freed int64) bool {
	return !k.store.Tuning.NoPreemption && k.checkpointIsDue() && !isInDebt(t, freed)
}

// catchUp merges no more than it takes to get every table out of debt. The caller holds the job lock.
func (k *Keeper) catchUp(ctx context.Context) error {
	for plan := k.dueMerge(); plan != nil; plan = k.dueMerge() {
		if _, err := k.mergeUntil(ctx, plan, func(t *format.Table, freed int64) bool { return !isInDebt(t, freed) }); err != nil {
			return err
		}
	}
	return nil
}

// merge carries out a plan unless it is preempted, which loses none of its work. The caller holds the job lock.
func (k *Keeper) merge(ctx context.Context, plan *mergePlan, preempted enough) error {
	left, err := k.mergeUntil(ctx, plan, preempted)
	if err == nil && left > 0 {
		k.preemptions.Add(1)
		k.store.Logger.Info("compaction preempted", "dir", k.store.Dir.Path, "table", plan.table.Schema.Name, "segments", left)
	}
	return err
}

// mergeUntil works through a plan in steps, and returns how many victims are left. A step that fails
// halves the ceiling, and on a full disk is tried again at once.
func (k *Keeper) mergeUntil(ctx context.Context, plan *mergePlan, stop enough) (left int, err error) {
	defer k.Ease()()
	for {
		victims := k.nextVictims(plan)
		err := k.store.Attempt(func() error { return k.mergeStep(ctx, plan, victims, stop) })
		if err != nil {
			k.ceiling.Store(max(int64(len(victims))/2, MinimumMerge))
			if len(victims) > MinimumMerge && k.isFull(err) {
				continue
			}
			return 0, err
		}
		k.ceiling.Store(min(2*k.ceiling.Load(), MergeCeiling))
		if len(plan.victims) == 0 || stop(plan.table, 0) {
			return len(plan.victims), nil
		}
	}
}

// nextVictims returns as many of a plan's as make a step.
func (k *Keeper) nextVictims(plan *mergePlan) []format.Segment {
	most, room := min(len(plan.victims), int(k.ceiling.Load())), k.stepBytes()-plan.victims[0].Live
	n := 1
	for ; n < most && plan.victims[n].Live <= room; n++ {
		room -= plan.victims[n].Live
	}
	return plan.victims[:n]
}

func sumOf(segments []format.Segment) (live, dead int64) {
	for _, s := range segments {
		live, dead = live+s.Live, dead+s.Dead()
	}
	return live, dead
}

// mergeStep empties some or all of the victims, publishes that, and takes them out of the plan.
func (k *Keeper) mergeStep(ctx context.Context, plan *mergePlan, victims []format.Segment, stop enough) error {
	start, t := time.Now(), plan.table
	live, _ := sumOf(victims)
	m := k.store.Progress.Start(ctx, "compact", t.Schema.Name, live)
	w := k.store.Writer(m)
	if k.store.SyncInterval == 0 {
		w.Tick = k.Paced(ctx, w.Tick)
	}
	seal := slices.Contains(plan.victims, t.Segments[len(t.Segments)-1])
	moved, emptied, err := w.Move(t, victims, seal, func(emptied int) bool {
		_, freed := sumOf(victims[:emptied])
		return stop(t, freed)
	})
	if err != nil {
		return err
	}
	next := k.store.Manifest().Clone()
	next.Put(moved)
	if err := m.Finish(k.store.Publish(next)); err != nil {
		return err
	}
	plan.table, plan.victims = moved, plan.victims[emptied:]
	k.compactions.Add(1)
	live, dead := sumOf(victims[:emptied])
	k.store.Logger.Info("compaction", "dir", k.store.Dir.Path, "table", t.Schema.Name, "segments", emptied,
		"moved", live, "freed", dead, "took", time.Since(start))
	return nil
}

// Paced makes a merge rest between its syncs while commits are being made. Each of those syncs
// holds up the log's, so spacing them out keeps them a small share of all commits. A merge that a
// due checkpoint is waiting for does not rest.
func (k *Keeper) Paced(ctx context.Context, tick func(int64) error) func(int64) error {
	var stretch int64
	start, event := time.Now(), k.store.Log.Last()
	return func(copied int64) error {
		stretch += copied
		if stretch >= format.SyncBytes {
			if k.store.Log.Last() > event && !k.checkpointIsDue() {
				select {
				case <-time.After(min(RestFactor*time.Since(start), maxRest)):
				case <-ctx.Done():
				case <-k.store.Closing():
				}
			}
			stretch, start, event = 0, time.Now(), k.store.Log.Last()
		}
		return tick(copied)
	}
}
