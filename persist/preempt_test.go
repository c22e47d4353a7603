package persist

import (
	"context"
	"log/slog"
	"slices"
	"testing"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/upkeep"
)

// mergeLog is a log handler that notes the size of each merge, and after one that was preempted
// the negative number of segments that it left.
type mergeLog struct {
	slog.Handler
	sizes []int64
}

func (*mergeLog) Enabled(context.Context, slog.Level) bool { return true }

func (h *mergeLog) Handle(_ context.Context, record slog.Record) error {
	for a := range record.Attrs {
		if a.Key == "segments" && record.Message == "compaction" {
			h.sizes = append(h.sizes, a.Value.Int64())
		} else if a.Key == "segments" {
			h.sizes = append(h.sizes, -a.Value.Int64())
		}
	}
	return nil
}

// mergesUnderPressure compacts while the log makes a checkpoint due at the start of every merge.
func mergesUnderPressure(t *testing.T, noPreemption bool) (*rig, []int64) {
	r, merges := partRig(t), new(mergeLog)
	r.opts.Logger = slog.New(merges)
	r.opts.Tuning.HardLimit, r.opts.Tuning.NoPreemption, r.opts.Tuning.SegmentBytes = 2000, noPreemption, 2<<10
	r.opts.Progress = func(p Progress) {
		if p.Task == "compact" && p.Done == 0 {
			r.put(slices.Repeat([]uint32{1999}, 50)...)
		}
	}
	r.open().fragment()
	victims := slices.DeleteFunc(slices.Clone(r.files.Manifest().Tables[0].Segments), func(s format.Segment) bool { return s.Dead() == 0 })
	ok(t, r.Compact(t.Context()))
	files := r.contents()
	for _, s := range victims {
		if _, left := files[format.SegmentFile.Name(s.Number)]; left {
			t.Errorf("segment %+v is still there", s)
		}
	}
	return r, merges.sizes
}

func TestPreemptedMergeKeepsItsWorkAndIsNeverStarved(t *testing.T) {
	r, sizes := mergesUnderPressure(t, false)
	for i, size := range sizes {
		if i%2 == 0 && size != 1 || i%2 == 1 && size >= 0 {
			t.Fatalf("merges %v, want each to empty one segment and then be preempted", sizes)
		}
	}
	if stats := r.Stats(); len(sizes) < 2*upkeep.MergeCeiling || stats.Preemptions+stats.Compactions != int64(len(sizes)) || stats.Checkpoints < stats.Preemptions {
		t.Errorf("stats %+v after %d merges", stats, len(sizes))
	}
	r.reopen()
}

func TestWithoutPreemptionMergesRunToTheirEnd(t *testing.T) {
	r, sizes := mergesUnderPressure(t, true)
	if sizes[0] != upkeep.MergeCeiling || slices.Min(sizes) < 0 {
		t.Errorf("merges %v", sizes)
	}
	r.reopen()
}

// crowdedRig has a table in which one killThird fills the log to its hard limit.
func crowdedRig(t *testing.T) *rig {
	r := partRig(t)
	r.opts.CheckpointBytes, r.opts.Tuning.HardLimit = testHardLimit, testHardLimit
	return r
}

const crowdedRows = 3000

// killThird changes a third of the pages, which leaves some alive in nearly every segment.
func (r *rig) killThird() {
	size := r.opts.Tuning.PageRows
	var links []uint32
	for _, page := range r.random.Perm(crowdedRows / size)[:crowdedRows/size/3] {
		links = append(links, uint32(page*size), uint32(page*size+1), uint32(page*size+2))
	}
	r.put(links...)
}

func TestDeadPagesLevelOffWhileTheLogStaysAtItsHardLimit(t *testing.T) {
	const wantCheckpoints = 12
	for name, work := range map[string]func(*Store, context.Context) error{"Maintain": (*Store).Maintain, "Compact": (*Store).Compact} {
		t.Run(name, func(t *testing.T) {
			r, checkpoints := crowdedRig(t), 0
			r.opts.Progress = func(p Progress) {
				if p.Task != "checkpoint" || p.Done > 0 || len(r.files.Manifest().Tables[0].Segments) == 0 {
					return
				}
				if live, dead := r.files.Manifest().Tables[0].PageBytes(); dead > max(live/2, upkeep.MinDeadBytes) {
					t.Errorf("checkpoint %d starts with %d dead bytes beside %d live ones", checkpoints, dead, live)
				}
				checkpoints++
				if checkpoints < wantCheckpoints {
					r.killThird()
				}
			}
			r.open().put(every(1, crowdedRows)...)
			r.checkpoint()
			for checkpoints < wantCheckpoints {
				r.killThird()
				ok(t, work(r.Store, t.Context()))
			}
			if stats := r.Stats(); stats.Preemptions < 5 {
				t.Errorf("the log was seldom at its limit: %+v", stats)
			}
			r.reopen()
		})
	}
}

func TestCrashAtEveryStepOfAPreemptedMerge(t *testing.T) {
	r, merges, filled := crowdedRig(t), new(mergeLog), false
	r.opts.Logger, r.opts.Tuning.SegmentBytes = slog.New(merges), 16<<10
	r.opts.Progress = func(p Progress) {
		if p.Task == "compact" && p.Done > 0 && !filled {
			filled = true
			r.killThird()
		}
	}
	r.open().put(every(1, crowdedRows)...)
	for range 5 {
		r.checkpoint()
		r.killThird()
	}
	r.checkpoint()

	survivors := r.cutPowerAtEveryStep()
	_, err := r.keeper.Step(t.Context())
	ok(t, err)
	r.sim.SetHook(nil)
	if len(merges.sizes) != 2 || merges.sizes[0] < 2 || merges.sizes[1] >= 0 {
		t.Fatalf("merges %v, want one that is preempted", merges.sizes)
	}
	for _, survivor := range *survivors {
		survivor.open()
		ok(t, survivor.Verify(t.Context()))
		survivor.close()
	}
	t.Logf("%d crashes in merges %v", len(*survivors), merges.sizes)
}
