package persist

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// readFrozen loads, verifies and backs up one state of the rig's store.
func (r *rig) readFrozen() (got *gathered, event uint64, backup string, err error) {
	got = new(gathered)
	var out strings.Builder
	err = WithFrozen(r.t.Context(), r.path, r.opts, func(opts Options) error {
		s, err := Open(r.t.Context(), r.path, []Table{{Plan: r.plan, Loader: got}}, opts)
		if err != nil {
			return err
		}
		event = s.Stats().LastEvent
		ok(r.t, s.Verify(r.t.Context()))
		ok(r.t, s.Backup(r.t.Context(), &out))
		return s.Close()
	})
	return got, event, out.String(), err
}

// The writer commits, compacts and restarts between the reader's steps.
func TestFrozenViewSurvivesItsWriter(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, chance := partRig(t).open(), rand.New(rand.NewPCG(seed, 1))
			r.put(every(1, 40)...)
			r.checkpoint()
			states := map[uint64]rig{}
			commit := func() {
				r.put(chance.Uint32N(50), 50+chance.Uint32N(5))
				state := *r
				state.model = maps.Clone(r.model)
				states[r.Log().Last()] = state
			}
			commit()
			acknowledged := r.Log().Last()
			moves := []func(){
				commit,
				func() { commit(); commit() },
				func() { commit(); commit(); ok(t, r.Log().Fork()); commit() },
				func() { commit(); ok(t, r.Compact(t.Context())) },
				func() { ok(t, r.Close()); r.open() },
			}
			moves = moves[:1+seed%5]
			writing, left := false, 20
			r.sim.SetHook(func(simfs.Call) error {
				if !writing && left > 0 && chance.Uint64N(4) <= seed%3 {
					writing, left = true, left-1
					moves[chance.IntN(len(moves))]()
					writing = false
				}
				return nil
			})
			got, event, backup, err := r.readFrozen()
			r.sim.SetHook(nil)
			ok(t, err)
			state, known := states[event]
			if !known || event < acknowledged {
				t.Fatalf("the view ends with event %d, and %d was acknowledged before it", event, acknowledged)
			}
			state.compare(got)
			state.restored(backup)
			r.close()
		})
	}
}

func TestFrozenViewShowsNothingThatACrashUndoes(t *testing.T) {
	r := partRig(t).open()
	r.put(1, 2)
	var crashed []*simfs.FS
	r.sim.SetHook(func(c simfs.Call) error {
		if c.Op == simfs.Sync { // the commit is written, and not synced yet
			r.sim.SetHook(nil)
			got, _, _, err := r.readFrozen()
			ok(t, err)
			r.compare(got)
			for seed := range uint64(8) {
				crashed = append(crashed, r.sim.PowerCut(seed))
			}
		}
		return nil
	})
	r.put(3)
	r.close()
	if len(crashed) == 0 {
		t.Fatal("nothing was synced")
	}
	for _, disk := range crashed {
		r.use(disk)
		r.open().close()
	}
}

func TestFrozenViewHidesNoDamage(t *testing.T) {
	r := partRig(t).open()
	r.put(every(1, 40)...)
	r.checkpoint()
	r.put(1)
	r.put(2)
	ok(t, r.Log().Fork())
	r.put(3)
	first, whole := r.Log().Files()[0].Number, r.sim.Kill()
	r.close()
	for name := range r.files.Manifest().Files() {
		r.use(whole.Kill())
		ok(t, r.sim.Remove(filepath.Join(r.path, name)))
		_, _, _, err := r.readFrozen()
		fails(t, err, errs.ErrCorrupt, name, "missing")
	}
	for _, name := range []string{wal.FileName(first), wal.FileName(first + 1)} {
		r.use(whole.Kill())
		ok(t, r.sim.Remove(filepath.Join(r.path, name)))
		_, _, _, err := r.readFrozen()
		fails(t, err, errs.ErrCorrupt, name, "missing")
	}
	r.use(whole.Kill())
	r.write(wal.FileName(first), flipped(r.contents()[wal.FileName(first)], 80))
	_, _, _, err := r.readFrozen()
	fails(t, err, errs.ErrCorrupt, wal.FileName(first))
	if n := r.sim.OpenFiles(); n > 0 {
		t.Errorf("%d files are still open", n)
	}
}
