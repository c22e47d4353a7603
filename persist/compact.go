package persist

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
)

const (
	// A merge takes up to mergeCeiling segments. One of minimumMerge is never cancelled.
	mergeCeiling = 32
	minimumMerge = 2
	// minDeadBytes is the least that a merge in the background is to free.
	minDeadBytes = 64 << 10
	// preemptBytes is how much a merge copies between looks at the log's size, which take its lock.
	preemptBytes = 256 << 10
	// Beside commits that wait for their sync, a merge rests restFactor times as long as it works.
	restFactor = 30
	maxRest    = 500 * time.Millisecond
)

var errPreempted = errors.New("the log has reached its hard limit")

// Compact checkpoints, and then moves the live pages out of every segment that has dead ones.
func (s *Store) Compact(ctx context.Context) error {
	return s.inLane(ctx, func(ctx context.Context) error {
		foldAndCatchUp := func() error {
			if err := s.fold(ctx); err != nil {
				return err
			}
			return s.catchUp(ctx)
		}
		if err := foldAndCatchUp(); err != nil {
			return err
		}
		// Newer segments are left alone, or writers could keep this going for ever.
		newer := s.nextFile
		wanted := func(segment format.Segment) bool { return segment.Number < newer && segment.Dead() > 0 }
		for i := 0; i < len(s.manifest.Tables); {
			plan := planMerge(s.manifest.Tables[i], wanted)
			if plan == nil {
				i++
				continue
			}
			if err := s.merge(ctx, plan); err != nil {
				return err
			}
			if s.logIsFull() {
				if err := foldAndCatchUp(); err != nil {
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
func (s *Store) dueMerge() *mergePlan { return s.mergeOfDebtOver(0.5) }

// overdueMerge is dueMerge for the tables with more dead pages than live ones.
func (s *Store) overdueMerge() *mergePlan { return s.mergeOfDebtOver(1) }

func (s *Store) mergeOfDebtOver(shareOfLive float64) (plan *mergePlan) {
	most := int64(minDeadBytes)
	for _, t := range s.manifest.Tables {
		if live, dead := t.PageBytes(); dead > max(most, int64(shareOfLive*float64(live))) {
			plan, most = planMerge(t, func(s format.Segment) bool { return s.Dead() > s.Live/3 }), dead
		}
	}
	return plan
}

// catchUp merges until none is overdue, by pairs while the log is at its hard limit. Writers that
// keep it there leave room for one pair in five folds, and each fold can kill every page, so without
// this dead pages would pile up for ever. The caller holds the lane.
func (s *Store) catchUp(ctx context.Context) error {
	plan := s.overdueMerge()
	if plan == nil {
		return nil
	}
	defer s.easeGate()()
	for ; plan != nil; plan = s.overdueMerge() {
		if s.logIsFull() {
			plan.victims = plan.victims[:min(len(plan.victims), minimumMerge)]
		}
		if err := s.merge(ctx, plan); err != nil {
			return err
		}
	}
	return nil
}

// merge carries out as much of a plan as the ceiling allows. One that is preempted, which is no
// error, or that fails, on a full disk say, halves the ceiling. The caller holds the lane.
func (s *Store) merge(ctx context.Context, plan *mergePlan) error {
	start, name := time.Now(), plan.table.Schema.Name
	defer s.easeGate()()
	var victims []uint64
	var live, dead int64
	for _, v := range plan.victims[:min(len(plan.victims), int(s.ceiling.Load()))] {
		victims, live, dead = append(victims, v.Number), live+v.Live, dead+v.Dead()
	}
	m := s.progress.start(ctx, "compact", name, live)
	w := s.writer(m)
	if s.opts.SyncInterval == 0 {
		w.Tick = s.paced(ctx, w.Tick)
	}
	if len(victims) > minimumMerge && !s.opts.Tuning.NoPreemption {
		w.Tick = s.preemptible(w.Tick)
	}
	s.ceiling.Store(max(int64(len(victims))/2, minimumMerge)) // until this one succeeds
	moved, err := w.Move(plan.table, victims, plan.seal)
	if errors.Is(err, errPreempted) {
		s.preemptions.Add(1)
		s.opts.Logger.Info("compaction preempted", "dir", s.dir.Path, "table", name, "segments", len(victims))
		return s.tidy()
	}
	if err != nil {
		return err
	}
	next := s.manifest.Clone()
	next.Put(moved)
	if err := m.finish(s.publish(next)); err != nil {
		return err
	}
	s.ceiling.Store(mergeCeiling)
	s.compactions.Add(1)
	s.opts.Logger.Info("compaction", "dir", s.dir.Path, "table", name, "segments", len(victims),
		"moved", live, "freed", dead, "took", time.Since(start))
	return nil
}

// preemptible adds errPreempted to the reasons for which a tick of one goroutine ends its work.
func (s *Store) preemptible(tick func(int64) error) func(int64) error {
	var untilLook int64
	step := min(preemptBytes, s.hardLimit()/16)
	return func(copied int64) error {
		if untilLook -= copied; untilLook <= 0 {
			if untilLook = step; s.logIsFull() {
				return errPreempted
			}
		}
		return tick(copied)
	}
}

// paced makes a merge rest between its syncs while commits are being made. Each of those syncs
// holds up the log's, so spacing them out keeps them a small share of all commits. A merge that a
// due fold is waiting for does not rest.
func (s *Store) paced(ctx context.Context, tick func(int64) error) func(int64) error {
	var stretch int64
	start, event := time.Now(), s.log.Last()
	return func(copied int64) error {
		if stretch += copied; stretch >= format.SyncBytes {
			if s.log.Last() > event && !s.isDue(s.log.Bytes()) {
				select {
				case <-time.After(min(restFactor*time.Since(start), maxRest)):
				case <-ctx.Done():
				case <-s.closing:
				}
			}
			stretch, start, event = 0, time.Now(), s.log.Last()
		}
		return tick(copied)
	}
}
