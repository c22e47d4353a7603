package persist

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// stubbornFS reports files as removed and leaves them, like a clean-up that is cut short.
type stubbornFS struct{ vfs.FS }

func (stubbornFS) Remove(string) error { return nil }

func (r *rig) generationIs(name string, want uint64) {
	r.t.Helper()
	if got := r.files.Manifest().Table(name).Generation; got != want {
		r.t.Fatalf("table %s has generation %d, want %d", name, got, want)
	}
}

// holdsOnlyItsFiles checks that the directory has the manifest's files, the log and the lock.
func (r *rig) holdsOnlyItsFiles() {
	r.t.Helper()
	names := slices.DeleteFunc(r.names(), func(name string) bool { return !strings.Contains(name, ".wt") })
	for name := range r.files.Manifest().Files() {
		names = slices.DeleteFunc(names, func(other string) bool { return other == name })
	}
	if len(names) > 0 {
		r.t.Fatalf("%v are left over", names)
	}
}

func TestDropAndRenameDuringCleanUp(t *testing.T) {
	r := partRig(t)
	original, spare := r.plan, r.variant(func(d *schema.Table) { d.Name = "Spare" })
	r.open().churn(100, 50)
	r.checkpoint()
	r.churn(10, 50)
	r.close()
	r.plan, r.model, r.serial, r.opts.Keep = spare, map[uint32]part{}, 0, []string{"Part"}
	r.open().churn(60, 30)
	r.close()

	s, err := r.openAs(r.opts)
	ok(t, err)
	r.Store = s
	pin, err := s.Pin()
	ok(t, err)
	ok(t, s.DropTable("Part"))

	// The clean-up begins with the pin's release, and stops at its first file.
	begun, resume, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	r.sim.SetHook(func(simfs.Call) error {
		r.sim.SetHook(nil)
		close(begun)
		<-resume
		return nil
	})
	go func() { pin.Release(); close(done) }()
	<-begun
	ok(t, s.RenameTable("Spare", "Part"))
	r.checkpoint()
	r.generationIs("Part", 2)
	close(resume)
	<-done

	r.holdsOnlyItsFiles()
	r.close()
	r.plan = original
	r.open().reopen()
}

func TestDropRecreateAndRenameAcrossRestarts(t *testing.T) {
	r := partRig(t)
	r.opts.FS = stubbornFS{r.sim}
	fill := func(generation uint64) {
		r.model, r.serial = map[uint32]part{}, 0
		r.open().generationIs("Part", generation)
		r.churn(60, 30)
		r.checkpoint()
		r.churn(10, 30)
		r.close()
	}
	alter := func(change func(*Store) error) {
		s, err := r.openAs(r.opts)
		ok(t, err)
		ok(t, errors.Join(change(s), s.Close()))
	}
	fill(1)
	alter(func(s *Store) error { return s.DropTable("Part") })
	fill(2)
	kept, serial := r.model, r.serial
	alter(func(s *Store) error { return s.RenameTable("Part", "Former") })
	r.opts.Keep = []string{"Former"}
	fill(3)
	alter(func(s *Store) error { return errors.Join(s.DropTable("Part"), s.RenameTable("Former", "Part")) })

	// Only now does anything get deleted.
	leftovers := len(r.names())
	r.use(r.sim.PowerCut(1))
	r.model, r.serial = kept, serial
	r.open().generationIs("Part", 4)
	r.holdsOnlyItsFiles()
	if len(r.names()) >= leftovers {
		t.Error("there was nothing to clean up")
	}
	r.reopen()
}

func TestRenamesHappenOnce(t *testing.T) {
	for name, c := range map[string]struct {
		renames  []Rename
		declared []string
		ids      []uint32 // of the declared tables, where A was 0 and B was 1
	}{
		"swap":       {[]Rename{{From: "A", To: "X"}, {From: "B", To: "A"}, {From: "X", To: "B"}}, []string{"A", "B"}, []uint32{1, 0}},
		"shift":      {[]Rename{{From: "B", To: "C"}, {From: "A", To: "B"}}, []string{"A", "B", "C"}, []uint32{2, 0, 1}},
		"chain":      {[]Rename{{From: "A", To: "X"}, {From: "X", To: "Y"}}, []string{"Y", "B"}, []uint32{0, 1}},
		"taken back": {[]Rename{{From: "A", To: "X"}, {From: "X", To: "A"}}, []string{"A", "B"}, []uint32{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			r := partRig(t)
			open := func(renames []Rename, names ...string) (ids []uint32) {
				var plans []*keyplan.Plan
				for _, name := range names {
					plans = append(plans, r.variant(func(d *schema.Table) { d.Name = name }))
				}
				r.opts.Renames = renames
				s, err := r.openAs(r.opts, plans...)
				ok(t, err)
				ok(t, s.Close())
				return s.ids
			}
			open(nil, "A", "B")
			for range 3 {
				if got := open(c.renames, c.declared...); !slices.Equal(got, c.ids) {
					t.Fatalf("got tables %v, want %v", got, c.ids)
				}
			}
			r.path = "/born-renamed"
			if first, second := open(c.renames, c.declared...), open(c.renames, c.declared...); !slices.Equal(first, second) {
				t.Errorf("a new store's tables went from %v to %v", first, second)
			}
		})
	}
}

func TestRenameRefusals(t *testing.T) {
	r := partRig(t).open()
	fails(t, r.RenameTable("Part", "Other"), errs.ErrSchema, "declared")
	r.close()
	s, err := r.openAs(r.opts)
	ok(t, err)
	fails(t, s.RenameTable("Prat", "Other"), errs.ErrNotFound, "the store has Part")
	fails(t, s.RenameTable("Part", "Part"), errs.ErrSchema, "stored already")
	fails(t, s.RenameTable("Part", ""), errs.ErrSchema, "needs a name")
	ok(t, s.Close())
	r.open()
}

func TestRenameSparesANewTableOnceTheRenamedOneIsDropped(t *testing.T) {
	r := partRig(t)
	open := func(names ...string) *Store {
		var plans []*keyplan.Plan
		for _, name := range names {
			plans = append(plans, r.variant(func(d *schema.Table) { d.Name = name }))
		}
		s, err := r.openAs(r.opts, plans...)
		ok(t, err)
		return s
	}
	ok(t, open("A").Close())
	r.opts.Renames, r.opts.Keep = []Rename{{From: "A", To: "B"}}, []string{"B"}
	s := open("A")
	newer := s.ids[0]
	ok(t, errors.Join(s.DropTable("B"), s.Close()))

	s = open("A")
	if s.ids[0] != newer || s.files.Manifest().Table("B") != nil {
		t.Errorf("table A went from ID %d to %d, and B is %v", newer, s.ids[0], s.files.Manifest().Table("B"))
	}
	ok(t, s.Close())
	if _, err := r.openAs(r.opts, r.variant(func(d *schema.Table) { d.Name = "B" })); !errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), "worktable rename") {
		t.Errorf("the same rename again gave %v", err)
	}
}
