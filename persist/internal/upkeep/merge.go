package upkeep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
)

const (
	// A merge takes up to MergeCeiling segments. One of MinimumMerge is never cancelled.
	MergeCeiling = 32
	MinimumMerge = 2
	// MinDeadBytes is the least that a merge in the background is to free.
	MinDeadBytes = 64 << 10
	// preemptBytes is how much a merge copies between looks at the log's size, which take its lock.
	preemptBytes = 256 << 10
	// Beside commits that wait for their sync, a merge rests RestFactor times as long as it works.
	RestFactor = 30
	maxRest    = 500 * time.Millisecond
)

var errPreempted = errors.New("the log has reached its hard limit")

// Compact checkpoints, and then moves the live pages out of every segment that has dead ones.
func (k *Keeper) Compact(ctx context.Context) error {
	return k.store.RunJob(ctx, func(ctx context.Context) error {
		checkpointAndCatchUp := func() error {
			if err := k.CheckpointInJob(ctx); err != nil {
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
		for i := 0; i < len(k.store.Manifest().Tables); {
			plan := planMerge(k.store.Manifest().Tables[i], wanted)
			if plan == nil {
				i++
				continue
			}
			if err := k.merge(ctx, plan); err != nil {
				return err
			}
			if k.logIsFull() {
				if err := checkpointAndCatchUp(); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// A mergePlan is the segments of a table that should go, the most worthwhile first.
type mergePlan struct {
	table   *format.Table
	victims []format.Segment
	seal    bool // the active segment is among them, and so must take no more pages
}

func planMerge(t *format.Table, wanted func(format.Segment) bool) *mergePlan {
	victims := slices.DeleteFunc(slices.Clone(t.Segments), func(s format.Segment) bool { return !wanted(s) })
	if len(victims) == 0 {
		return nil
	}
	liveShare := func(s format.Segment) float64 { return float64(s.Live) / float64(s.Size) }
	slices.SortStableFunc(victims, func(a, b format.Segment) int { return cmp.Compare(liveShare(a), liveShare(b)) })
	return &mergePlan{t, victims, wanted(t.Segments[len(t.Segments)-1])}
}

// dueMerge plans a merge for the table with the most debt, among those whose dead pages are more
// than half their live ones. Each victim is a quarter dead, so a merge copies at most three times
// what it frees.
func (k *Keeper) dueMerge() *mergePlan { return k.mergeOfDebtOver(0.5) }

// overdueMerge is dueMerge for the tables with more dead pages than live ones.
func (k *Keeper) overdueMerge() *mergePlan { return k.mergeOfDebtOver(1) }

func (k *Keeper) mergeOfDebtOver(shareOfLive float64) (plan *mergePlan) {
	most := int64(MinDeadBytes)
	for _, t := range k.store.Manifest().Tables {
		if live, dead := t.PageBytes(); dead > max(most, int64(shareOfLive*float64(live))) {
			plan, most = planMerge(t, func(s format.Segment) bool { return s.Dead() > s.Live/3 }), dead
		}
	}
	return plan
}

// catchUp merges until none is overdue, by pairs while the log is at its hard limit. Writers that
// keep it there leave room for one pair in five checkpoints, and each checkpoint can kill every page, so without
// this dead pages would pile up for ever. The caller has the turn.
func (k *Keeper) catchUp(ctx context.Context) error {
	plan := k.overdueMerge()
	if plan == nil {
		return nil
	}
	defer k.Ease()()
	for ; plan != nil; plan = k.overdueMerge() {
		if k.logIsFull() {
			plan.victims = plan.victims[:min(len(plan.victims), MinimumMerge)]
		}
		if err := k.merge(ctx, plan); err != nil {
			return err
		}
	}
	return nil
}

// merge carries out as much of a plan as the ceiling allows. One that is preempted, which is no
// error, or that fails, on a full disk say, halves the ceiling. The caller has the turn.
func (k *Keeper) merge(ctx context.Context, plan *mergePlan) error {
	start, name := time.Now(), plan.table.Schema.Name
	defer k.Ease()()
	var victims []uint64
	var live, dead int64
	for _, v := range plan.victims[:min(len(plan.victims), int(k.ceiling.Load()))] {
		victims, live, dead = append(victims, v.Number), live+v.Live, dead+v.Dead()
	}
	m := k.store.Progress.Start(ctx, "compact", name, live)
	w := k.store.Writer(m)
	if k.store.SyncInterval == 0 {
		w.Tick = k.Paced(ctx, w.Tick)
	}
	if len(victims) > MinimumMerge && !k.store.Tuning.NoPreemption {
		w.Tick = k.preemptible(w.Tick)
	}
	k.ceiling.Store(max(int64(len(victims))/2, MinimumMerge)) // until this one succeeds
	moved, err := w.Move(plan.table, victims, plan.seal)
	if errors.Is(err, errPreempted) {
		k.preemptions.Add(1)
		k.store.Logger.Info("compaction preempted", "dir", k.store.Dir.Path, "table", name, "segments", len(victims))
		return k.store.Tidy()
	}
	if err != nil {
		return err
	}
	next := k.store.Manifest().Clone()
	next.Put(moved)
	if err := m.Finish(k.store.Publish(next)); err != nil {
		return err
	}
	k.ceiling.Store(MergeCeiling)
	k.compactions.Add(1)
	k.store.Logger.Info("compaction", "dir", k.store.Dir.Path, "table", name, "segments", len(victims),
		"moved", live, "freed", dead, "took", time.Since(start))
	return nil
}

// preemptible adds errPreempted to the reasons for which a tick of one goroutine ends its work.
func (k *Keeper) preemptible(tick func(int64) error) func(int64) error {
	var untilLook int64
	step := min(preemptBytes, k.hardLimit()/16)
	return func(copied int64) error {
		untilLook -= copied
		if untilLook <= 0 {
			untilLook = step
			if k.logIsFull() {
				return errPreempted
			}
		}
		return tick(copied)
	}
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
			if k.store.Log.Last() > event && !k.isDue(k.store.Log.Bytes()) {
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
