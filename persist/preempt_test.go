package persist

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/upkeep"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// mergeLog is a log handler that notes the size of each merge, negative if it was preempted.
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

// mergesUnderPressure compacts while the log reaches its hard limit at the start of every merge.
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

func TestPreemptionHalvesToAPairAndThenRestoresTheCeiling(t *testing.T) {
	r, sizes := mergesUnderPressure(t, false)
	want := []int64{-32, -16, -8, -4, 2, -32, -16, -8, -4, 2}
	if len(sizes) < len(want) || !slices.Equal(sizes[:len(want)], want) {
		t.Errorf("merges %v, want them to start with %v", sizes, want)
	}
	if stats := r.Stats(); stats.Preemptions+stats.Compactions != int64(len(sizes)) {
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
				if live, dead := r.files.Manifest().Tables[0].PageBytes(); dead > live {
					t.Errorf("checkpoint %d starts with %d dead bytes beside %d live ones", checkpoints, dead, live)
				}
				if checkpoints++; checkpoints < wantCheckpoints {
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

func TestCrashAtEveryStepOfAPreemptedMergeAndThePairsAfterIt(t *testing.T) {
	r, merges, filled := crowdedRig(t), new(mergeLog), false
	r.opts.Logger, r.opts.Tuning.SegmentBytes = slog.New(merges), 16<<10
	r.opts.Progress = func(p Progress) {
		if p.Task == "compact" && p.Done > p.Total/2 && !filled {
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

	var survivors []rig
	r.sim.SetHook(func(c simfs.Call) error {
		// While the log is written, the model is ahead of the disk.
		if c.Op.Mutates() && !strings.HasSuffix(c.Name, ".log") {
			survivor := *r
			survivor.model, survivor.opts.Progress, survivor.opts.Logger = maps.Clone(r.model), nil, nil
			survivor.use(r.sim.PowerCut(uint64(c.Step)))
			survivors = append(survivors, survivor)
		}
		return nil
	})
	_, err := r.keeper.Step(t.Context())
	ok(t, err)
	r.sim.SetHook(nil)
	if len(merges.sizes) < 3 || merges.sizes[0] >= 0 || slices.Max(merges.sizes) != upkeep.MinimumMerge {
		t.Fatalf("merges %v, want one preempted and then pairs", merges.sizes)
	}
	for _, survivor := range survivors {
		survivor.open()
		ok(t, survivor.Verify(t.Context()))
		survivor.close()
	}
	t.Logf("%d crashes in merges %v", len(survivors), merges.sizes)
}
