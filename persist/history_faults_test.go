package persist

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestDamagedHistoryIsNeverMisreadAndCostsSalvageNoRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newHistoryRig(t)
		r.open()
		r.jumps = true
		for range 2 { // archives, of two blocks each
			for range 2 {
				r.revise(3, 5)
				r.checkpoint()
			}
			time.Sleep(kept / 8)
		}
		r.revise(3, 5)
		first := r.archives()[0].Name()
		data := r.contents()[first]
		for at := range len(data) {
			for _, damaged := range []string{flipped(data, at), data[:at]} {
				r.write(first, damaged)
				fails(t, r.Verify(t.Context()), errs.ErrCorrupt, first, "offset")
				got, err := collect(r.Changes(t.Context(), 0, 0))
				if err != nil {
					fails(t, err, errs.ErrCorrupt, first)
				}
				if err == nil && len(got) < len(r.past) || fmt.Sprint(got) != fmt.Sprint(r.past[:len(got)]) {
					t.Fatalf("damage at %d was misread", at)
				}
			}
		}
		r.close()
		salvage := func(to string) *historyRig {
			report, err := Salvage(t.Context(), r.path, to, r.opts)
			ok(t, err)
			if len(report.Damage) == 0 {
				t.Fatal("salvage found no damage")
			}
			copied := &historyRig{rig: r.twin(), past: r.past}
			copied.use(r.sim.Kill())
			copied.Store, err = Open(t.Context(), to, []Table{{Plan: r.plan}}, copied.opts)
			ok(t, err)
			return copied
		}
		salvage("/history").keepsExactly(6)

		log := r.Log().Files()[0].Name()
		r.write(log, flipped(r.contents()[log], len(r.contents()[log])-1))
		copied := salvage("/commits")
		if copied.Revisions(0).Next() <= r.revisionAt(len(r.past)) {
			t.Errorf("revision %d would be given again", copied.Revisions(0).Next())
		}
		_, err := collect(copied.Changes(t.Context(), 0, r.revisionAt(len(r.past))))
		fails(t, err, errs.ErrCompacted)
	})
}

func TestRevisionThatDoesNotRiseIsCorruption(t *testing.T) {
	r := newHistoryRig(t)
	r.open()
	for range 2 {
		_, err := r.Log().Append(wal.Record{Op: wal.Revision, Table: r.TableID(0), Auto: 2})
		ok(t, err)
	}
	fails(t, r.Verify(t.Context()), errs.ErrCorrupt, "revision 2")
	r.close()
	r.refused("revision 2")
}

// The job drops one archive and extends another, or starts one. Each of its calls is failed in turn,
// and the power is cut before each change of the undisturbed run.
func TestHistoryOutlastsACrashOrFailureAtEveryStep(t *testing.T) {
	for name, pause := range map[string]time.Duration{"extending": time.Minute, "starting": kept / 8} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newHistoryRig(t)
				r.open()
				for _, wait := range []time.Duration{kept, pause} {
					r.revise(5, 5)
					ok(t, r.keeper.Checkpoint(t.Context())) // which expires nothing
					time.Sleep(wait)
				}
				r.revise(5, 5)
				r.close()
				base, images := r.sim, []*simfs.FS{}
				for step, reached := 0, true; reached; step++ {
					r.use(base.Kill())
					r.open()
					failing := r.sim.Steps() + step
					r.sim.SetHook(func(c simfs.Call) error {
						if step == 0 && c.Op.Mutates() {
							images = append(images, r.sim.PowerCut(uint64(c.Step)))
						}
						if c.Step == failing {
							return []error{simfs.ErrIO, simfs.ErrFull}[step%2]
						}
						return nil
					})
					err := r.Checkpoint(t.Context())
					reached = r.sim.Steps() >= failing
					r.sim.SetHook(nil)
					images = append(images, r.sim.PowerCut(uint64(step)))
					if err != nil && r.Log().Fatal() == nil {
						r.checkpoint()
						r.keepsExactly(5)
					}
					_ = r.Close() // it reports a failed log again
				}
				for _, image := range images {
					r.use(image)
					r.open().holdsOnlyItsFiles()
					r.revisionIs(15)
					r.wantCommits(r.Changes(t.Context(), 0, 5), r.past[5:])
					r.checkpoint()
					r.keepsExactly(5)
					ok(t, r.Verify(t.Context()))
					r.close()
				}
			})
		})
	}
}
