package persist

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/internal/upkeep"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func (r *rig) stored() *format.Table { return r.files.Manifest().Tables[0] }

// cutPowerAtEveryStep gathers a rig for each state in which a job could be cut short, until the hook is replaced.
func (r *rig) cutPowerAtEveryStep() *[]rig {
	survivors := new([]rig)
	r.sim.SetHook(func(c simfs.Call) error {
		// While the log is written, the model is ahead of the disk.
		if c.Op.Mutates() && !strings.HasSuffix(c.Name, ".log") {
			survivor := *r
			survivor.model, survivor.opts.Progress, survivor.opts.Logger = maps.Clone(r.model), nil, nil
			survivor.use(r.sim.PowerCut(uint64(c.Step)))
			*survivors = append(*survivors, survivor)
		}
		return nil
	})
	return survivors
}

// changedRig has a base and several files of changes for each index, and a patched directory.
func changedRig(t *testing.T, rows uint32) *rig {
	r := partRig(t).open()
	r.put(every(1, rows)...)
	r.checkpoint()
	for round := range uint32(2) {
		r.remove(round)
		r.put(rows + round)
		r.checkpoint()
	}
	for i, x := range r.stored().Indexes {
		if len(x.Files) != 1 || len(x.Changes) != 2 || r.stored().Directory.Patch.Number == 0 {
			t.Fatalf("index %d is %+v, and the directory %+v", i, x, r.stored().Directory)
		}
	}
	return r
}

func TestSmallCheckpointsReadAndWriteNoBase(t *testing.T) {
	const rows = 12_000
	r := partRig(t)
	r.opts.Tuning.SegmentBytes = 0
	r.open().put(every(1, rows)...)
	r.checkpoint()
	first, fresh := r.stored(), r.Stats().DiskBytes
	r.sim.SetHook(func(c simfs.Call) error {
		for _, x := range first.Indexes {
			if strings.HasSuffix(c.Name, format.IndexFile.Name(x.Files[0].Number)) {
				t.Errorf("a base was used: %v", c)
			}
		}
		return nil
	})
	most := 0
	for range 40 {
		r.churn(4, rows+100)
		before := r.files.Written()
		r.checkpoint()
		if written := r.files.Written() - before; written > fresh/50 {
			t.Errorf("a checkpoint of 4 commits wrote %d bytes, in a store of %d", written, fresh)
		}
		most = max(most, len(r.stored().Indexes[1].Changes))
	}
	r.sim.SetHook(nil)
	if most != table.MaxChangeFiles || r.stored().Directory.File != first.Directory.File {
		t.Errorf("an index had up to %d files of changes, and the directory is %+v", most, r.stored().Directory)
	}
	r.reopen()
}

func TestNewBaseKeepsTheTopology(t *testing.T) {
	r := partRig(t).open()
	r.put(every(1, 2000)...)
	r.checkpoint()
	for rebases := 0; rebases < 3; {
		r.churn(20, 2100)
		r.reopen()
		before, base := r.loaded.topologies, r.stored().Indexes[1].Files[0]
		r.checkpoint()
		r.reopen()
		if len(before) != 2 || !maps.Equal(r.loaded.topologies, before) {
			t.Fatalf("a checkpoint changed a topology: %+v", r.stored().Indexes)
		}
		if x := r.stored().Indexes[1]; x.Files[0] != base && len(x.Changes) == 0 {
			rebases++
		}
	}
}

// swapCodes gives each row in the lower half the unique key of one in the upper half, and the reverse.
func (r *rig) swapCodes(rows uint32) {
	for low := uint32(2); low < rows/2; low++ {
		a, b := r.model[low], r.model[low+rows/2]
		a.code, b.code = b.code, a.code
		r.model[low], r.model[low+rows/2] = a, b
		ok(r.t, r.commit(low, low+rows/2))
	}
}

func TestCrashAtEveryStepOfACheckpointInSteps(t *testing.T) {
	const rows = 240
	r := changedRig(t, rows)
	r.opts.Tuning.StepBytes = 4 << 10
	r.reopen()
	r.swapCodes(rows)
	survivors := r.cutPowerAtEveryStep()
	r.checkpoint()
	r.sim.SetHook(nil)
	partial := 0
	for i, survivor := range *survivors {
		if survivor.open().stored().Partial {
			partial++
		}
		ok(t, survivor.Verify(t.Context()))
		if i%3 == 0 {
			survivor.swapCodes(rows) // which undoes what the steps have done
		}
		survivor.checkpoint()
		survivor.reopen()
		if survivor.stored().Partial {
			t.Fatal("the table is partial after a checkpoint")
		}
		survivor.close()
	}
	if partial < 20 {
		t.Errorf("only %d of %d crashes left a partial table", partial, len(*survivors))
	}
}

func TestAnyFailedCallOfACheckpointInStepsCanBeRetried(t *testing.T) {
	const rows = 240
	r := changedRig(t, rows)
	a, b := r.model[2], r.model[rows-1]
	a.code, b.code = b.code, a.code
	r.model[2], r.model[rows-1] = a, b
	ok(t, r.commit(2, rows-1))
	r.close()
	r.opts.Tuning.StepBytes, r.opts.Tuning.SegmentBytes = 1, 0
	r.failEachCallOfCompact()
}

func TestCrashWhileChangesAreJoinedAndWrittenIntoABase(t *testing.T) {
	const rows = 240
	r := partRig(t)
	r.opts.CheckpointBytes = 1
	r.open().put(every(1, rows)...)
	r.checkpoint()
	for round := range uint32(table.MaxChangeFiles) {
		r.put(rows + round)
		ok(t, r.Maintain(t.Context()))
	}
	r.remove(rows)
	survivors := r.cutPowerAtEveryStep()
	ok(t, r.Maintain(t.Context()))
	joined := r.stored().Indexes[1]
	r.checkpoint()
	r.sim.SetHook(nil)
	if rebased := r.stored().Indexes[1]; len(joined.Changes) != 1 || len(rebased.Changes) != 0 {
		t.Fatalf("the index went to %+v, and then %+v", joined, rebased)
	}
	for _, survivor := range *survivors {
		ok(t, survivor.open().Verify(t.Context()))
		survivor.close()
	}
}

func TestSalvageOfAPartialTable(t *testing.T) {
	const rows = 240
	r := changedRig(t, rows)
	r.opts.Tuning.StepBytes = 2 << 10
	r.reopen()
	r.swapCodes(rows)
	ctx, cancel := context.WithCancel(t.Context())
	r.sim.SetHook(func(simfs.Call) error {
		if r.stored().Partial {
			cancel()
		}
		return nil
	})
	fails(t, r.Checkpoint(ctx), context.Canceled)
	r.close()
	if report := r.salvaged(nil); !report.Whole() {
		t.Errorf("with no damage: %+v", report)
	}
	for name, data := range r.contents() {
		if len(data) > 100 && name != format.ManifestName {
			r.salvaged(map[string]string{name: flipped(data, len(data)/2)})
		}
	}
}

// Damage at the end of a crashed store's log passes for a torn write, but not where a step has gone beyond it.
func TestLogThatEndsBeforeWhatAStepHasAppliedIsCorrupt(t *testing.T) {
	const rows = 240
	r := changedRig(t, rows)
	r.opts.Tuning.StepBytes = 2 << 10
	r.reopen()
	r.put(every(1, rows)...)
	log := r.Log().Files()[0]
	survivors := r.cutPowerAtEveryStep()
	r.checkpoint()
	r.sim.SetHook(nil)
	for _, survivor := range *survivors {
		files := survivor.contents()
		m, err := format.DecodeManifest("", []byte(files[format.ManifestName]))
		ok(t, err)
		if !m.Tables[0].Partial {
			continue
		}
		survivor.write(log.Name(), files[log.Name()][:log.Size/2])
		if _, err := Open(t.Context(), survivor.path, nil, survivor.opts); !errors.Is(err, errs.ErrCorrupt) {
			t.Fatalf("half of a commit is in the checkpoint and none of it in the log, and Open gave %v", err)
		}
		if report := survivor.salvaged(nil); !report.LostCommits {
			t.Errorf("salvage reports %+v", report)
		}
		return
	}
	t.Fatal("no crash left a partial table")
}

func TestCheckpointThatWasCutShortRepeatsNoPage(t *testing.T) {
	const rows = 10_000 // several windows
	r := partRig(t)
	r.opts.Tuning.StepBytes, r.opts.Tuning.SegmentBytes = 32<<10, 32<<10
	ctx, cancel := context.WithCancel(t.Context())
	r.open().put(every(1, rows)...)
	r.sim.SetHook(func(simfs.Call) error {
		if r.stored().Rows > rows/2 {
			cancel()
		}
		return nil
	})
	fails(t, r.Checkpoint(ctx), context.Canceled)
	r.sim.SetHook(nil)
	before := r.pages()
	r.reopen()
	r.checkpoint()
	if after := r.pages(); len(after) <= len(before) || !slices.Equal(after[:len(before)-1], before[:len(before)-1]) {
		t.Errorf("the %d pages of the first try are not the first of the %d", len(before), len(after))
	}
	r.reopen()
}

func TestFlippedBitInChangesOrPatchGivesErrCorrupt(t *testing.T) {
	r := changedRig(t, 200)
	names := []string{format.DirectoryFile.Name(r.stored().Directory.Patch.Number)}
	for _, x := range r.stored().Indexes {
		names = append(names, format.IndexFile.Name(x.Changes[1].Number))
	}
	files := r.contents()
	damage := func(check func(name string)) {
		for _, name := range names {
			for at := range files[name] {
				r.write(name, flipped(files[name], at))
				check(name)
			}
			r.write(name, files[name][:len(files[name])-1])
			check(name)
			r.write(name, files[name])
		}
	}
	damage(func(name string) { fails(t, r.Verify(t.Context()), errs.ErrCorrupt, name) })
	r.close()
	damage(func(name string) { r.refused(name) })
	r.open()
}

func TestLinksAndDirectoryShrinkWhenRowsMoveDown(t *testing.T) {
	const high = format.MaxLink - 4000
	r := partRig(t).open()
	for link := range uint32(200) {
		r.put(high + 20*link)
	}
	r.checkpoint()
	for link := range uint32(200) {
		r.model[link] = r.model[high+20*link]
		delete(r.model, high+20*link)
		ok(t, r.commit(link, high+20*link))
	}
	r.reopen()
	if r.loaded.links != 200 {
		t.Errorf("with the moves in the log, the loader was told of %d links", r.loaded.links)
	}
	ok(t, r.Compact(t.Context()))
	if got := r.stored(); got.Links != 200 || got.Directory.Entries != 200/8 || got.Directory.Patch.Number != 0 {
		t.Errorf("%d links, and the directory is %+v", got.Links, got.Directory)
	}
	r.reopen()
}

func TestCloseOfALargeStoreStopsInTimeAndKeepsItsSteps(t *testing.T) {
	for _, inBackground := range []bool{false, true} {
		t.Run(fmt.Sprint("in the background: ", inBackground), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const rows, perSync = 3000, 20 * time.Millisecond
				r := partRig(t)
				r.opts.Tuning = Tuning{StepBytes: 4 << 10}
				if inBackground {
					r.opts.CheckpointBytes = 100 << 10
				}
				r.open()
				r.sim.SetHook(func(c simfs.Call) error {
					if c.Op == simfs.Sync && !strings.HasSuffix(c.Name, ".log") {
						time.Sleep(perSync)
					}
					return nil
				})
				r.put(every(1, rows)...)
				synctest.Wait()
				start := time.Now() // by the test's own clock
				r.close()
				if took := time.Since(start); took < upkeep.ClosingTime || took > upkeep.ClosingTime+10*perSync {
					t.Errorf("Close took %v", took)
				}
				if got := r.stored(); !got.Partial || got.Rows == 0 {
					t.Errorf("Close left %d rows in the checkpoint", got.Rows)
				}
				r.sim.SetHook(nil)
				r.open().reopen()
			})
		})
	}
}
