package persist

import (
	"context"
	"slices"
	"testing"

	"github.com/worktable/worktable/wal/vfs/simfs"
)

const tightSegment = 16 << 10

// halvedRig is a closed store whose log deletes every second row. If it is scattered, each of its
// segments has pages from all over the table, so that no step of a checkpoint empties one.
func halvedRig(t *testing.T, rows uint32, scattered bool) (r *rig, full int64) {
	r = partRig(t)
	r.opts.Tuning.SegmentBytes, r.opts.Tuning.PageRows = tightSegment, 32
	r.open().put(every(1, rows)...)
	r.checkpoint()
	for round := uint32(0); scattered && round < 16; round++ {
		r.put(slices.DeleteFunc(every(32, rows), func(link uint32) bool { return link/32%16 != round })...)
		r.checkpoint()
	}
	ok(t, r.Compact(t.Context()))
	full = r.diskBytes()
	r.remove(every(2, rows)...)
	r.close()
	return r, full
}

func TestStoreShrinksWithLittleFreeSpace(t *testing.T) {
	shrinks := map[string]func(*rig){
		"Compact": func(r *rig) { ok(r.t, r.open().Compact(r.t.Context())); r.close() },
		"Close":   func(r *rig) { r.opts.Tuning.KeepLog = false; r.open().close() },
	}
	for layout, scattered := range map[string]bool{"in order": false, "scattered": true} {
		start, full := halvedRig(t, 8000, scattered)
		for name, shrink := range shrinks {
			for _, free := range []int64{tightSegment * 3 / 2, full * 3 / 20, full * 3 / 10} {
				r := *start
				r.use(start.sim.Kill())
				r.sim.SetFree(free)
				shrink(&r)
				most := full * 11 / 20
				if name == "Close" { // which leaves dead pages of up to half the live ones
					most = full * 15 / 20
				}
				if size := r.diskBytes(); size > most || r.sim.Refusals() == 0 {
					t.Errorf("%s, %s, with %d bytes free: the store went from %d to %d, after %d refused writes", layout, name, free, full, size, r.sim.Refusals())
				}
				for i, x := range r.open().stored().Indexes {
					if x.Stale || len(x.Changes) > 0 {
						t.Errorf("%s, %s, with %d bytes free: index %d is left as %+v", layout, name, free, i, x)
					}
				}
				ok(t, r.Verify(t.Context()))
				r.close()
			}
		}
	}
}

func TestCompactWithoutRoomSaysSoAndLosesNothing(t *testing.T) {
	r, _ := halvedRig(t, 2000, true)
	r.sim.SetFree(1 << 10)
	fails(t, r.open().Compact(t.Context()), simfs.ErrFull)
	r.reopen()
	r.sim.SetFree(2 * tightSegment)
	ok(t, r.Compact(t.Context()))
	r.reopen()
}

func TestCrashAtEveryStepOfShrinkingOnAFullDisk(t *testing.T) {
	r := partRig(t).open()
	r.put(every(1, 500)...)
	r.checkpoint()
	r.remove(every(3, 500)...)
	r.close()
	r.sim.SetFree(6 << 10)
	r.open()
	survivors := r.cutPowerAtEveryStep()
	ok(t, r.Compact(t.Context()))
	r.sim.SetHook(nil)
	stale := 0
	for i, survivor := range *survivors {
		if survivor.open().stored().Indexes[1].Stale {
			stale++
		}
		ok(t, survivor.Verify(t.Context()))
		if i%8 == 0 {
			ok(t, survivor.Compact(t.Context()))
			survivor.reopen()
		}
		survivor.close()
	}
	if stale == 0 {
		t.Errorf("none of %d crashes came while an index had no files", len(*survivors))
	}
	t.Logf("%d crashes", len(*survivors))
}

func TestManifestIsWrittenThoughAnotherProgramHasFilledTheDisk(t *testing.T) {
	r := partRig(t).open()
	r.put(1)
	r.sim.SetFree(0)
	ok(t, r.files.RunJob(t.Context(), func(context.Context) error { return r.files.Publish(r.files.Manifest().Clone()) }))
	if r.sim.Refusals() == 0 {
		t.Error("the disk was not full")
	}
	r.put(2)
	r.reopen()
	r.close()
}
