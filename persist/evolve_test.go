package persist

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// variant returns the plan of a changed copy of the rig's table.
func (r *rig) variant(change func(*schema.Table)) *keyplan.Plan {
	r.t.Helper()
	description, row := *r.plan.Table, *r.plan.Table.Row
	row.Fields = slices.Clone(row.Fields)
	description.Row, description.Indexes = &row, slices.Clone(description.Indexes)
	change(&description)
	plan, err := keyplan.Compile(&description)
	ok(r.t, err)
	return plan
}

// openAs opens the rig's store for tables that it does not load.
func (r *rig) openAs(opts Options, plans ...*keyplan.Plan) (*Store, error) {
	var tables []Table
	for _, plan := range plans {
		tables = append(tables, Table{Plan: plan})
	}
	return Open(r.t.Context(), r.path, tables, opts)
}

func checkpointedRig(t *testing.T) *rig {
	r := partRig(t).open()
	r.churn(300, 200)
	r.checkpoint()
	return r
}

func TestIndexChangeWritesOnlyThatIndex(t *testing.T) {
	note := schema.Index{Name: "Note", Fields: [][]string{{"Note"}}, Backend: schema.Arctic, Unique: true, Persist: true}
	cases := map[string]struct {
		change         func(*schema.Table)
		added, removed int
	}{
		"added":          {func(d *schema.Table) { d.Indexes = append(d.Indexes, note) }, 1, 0},
		"dropped":        {func(d *schema.Table) { d.Indexes = slices.Delete(d.Indexes, 1, 2) }, 0, 1},
		"renamed":        {func(d *schema.Table) { d.Indexes[1].Name = "Other" }, 0, 0},
		"moved":          {func(d *schema.Table) { d.Indexes[1], d.Indexes[2] = d.Indexes[2], d.Indexes[1] }, 0, 0},
		"backend":        {func(d *schema.Table) { d.Indexes[0].Backend = schema.BTree }, 1, 1},
		"not stored":     {func(d *schema.Table) { d.Indexes[2].Persist = false }, 0, 1},
		"omitzero":       {func(d *schema.Table) { d.Indexes[2].OmitZero = true }, 1, 1},
		"not unique":     {func(d *schema.Table) { d.Indexes[1].Unique = false }, 1, 1},
		"the same twice": {func(d *schema.Table) { d.Indexes = append(d.Indexes, d.Indexes[1]); d.Indexes[3].Name = "Twin" }, 1, 0},
		// The two unique indexes trade places, and only the one that ends in the primary key changes.
		"primary key": {func(d *schema.Table) { d.Auto, d.Indexes[0], d.Indexes[1] = false, d.Indexes[1], d.Indexes[0] }, 1, 1},
	}
	missing := func(names, from []string) int {
		return len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(from, name) }))
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			r := checkpointedRig(t)
			r.close()
			before, original := r.names(), r.plan
			r.plan = r.variant(c.change)
			r.open()
			if after := r.names(); missing(after, before) != c.added || missing(before, after) != c.removed {
				t.Errorf("the files were %v and are %v", before, after)
			}
			r.remove(slices.Min(slices.Collect(maps.Keys(r.model))))
			r.reopen()
			r.close()
			r.plan = original
			r.open().reopen()
		})
	}
}

func TestRefusalTouchesNoFile(t *testing.T) {
	r := checkpointedRig(t)
	r.churn(20, 200)
	r.close()
	before := r.contents()
	other := r.variant(func(d *schema.Table) { d.Name = "Other" })
	inMemory := r.variant(func(d *schema.Table) {
		d.Persist, d.Indexes = false, d.Indexes[:1]
		d.Indexes[0].Persist = false
	})
	slim := r.variant(func(d *schema.Table) { d.Row.Fields = d.Row.Fields[:3] })
	for says, plans := range map[string][]*keyplan.Plan{"memory-only": {inMemory, other}, "Part.Note": {slim, other}, "KeepTable": {other}} {
		_, err := r.openAs(r.opts, plans...)
		fails(t, err, errs.ErrSchema, says)
		r.unchanged(before)
	}
}

func TestFailedChangeLeavesNoShadow(t *testing.T) {
	r := checkpointedRig(t)
	r.close()
	before := r.contents()
	_, err := r.openAs(r.opts, r.variant(func(d *schema.Table) {
		d.Row.Fields = append(d.Row.Fields, schema.Field{Name: "New", Type: &schema.Type{Kind: schema.Bool}})
		d.Indexes[2].Unique = true
	}))
	fails(t, err, errs.ErrDuplicate, "index Group", "rows with ID")
	r.unchanged(before)
}

func TestNewUnicodeVersionRebuildsFoldedKeys(t *testing.T) {
	r := partRig(t)
	r.plan = r.variant(func(d *schema.Table) {
		d.Indexes[2] = schema.Index{Name: "Note", Fields: [][]string{{"Note"}}, Backend: schema.Arctic, Fold: true, Persist: true}
	})
	r.open().churn(50, 40)
	r.checkpoint()
	r.close()
	m, err := r.files.Dir.ReadManifest()
	ok(t, err)
	old := m.Tables[0]
	old.Unicode = "6.0.0"
	ok(t, r.files.Dir.WriteManifest(m))

	r.opts.ReadOnly = true
	r.open().close()
	r.opts.ReadOnly = false
	now := r.open().files.Manifest().Tables[0]
	if now.Unicode != keyplan.UnicodeVersion || slices.Equal(now.Indexes[2].Files, old.Indexes[2].Files) || !slices.Equal(now.Indexes[1].Files, old.Indexes[1].Files) {
		t.Errorf("Unicode is %s, and the indexes went from %v to %v", now.Unicode, old.Indexes, now.Indexes)
	}
	r.reopen()
}

// Fails each step of a change that checkpoints, renames, rewrites and creates.
func TestChangeIsAllOrNothing(t *testing.T) {
	r := checkpointedRig(t)
	r.churn(20, 200)
	r.close()
	start, opts := r.sim, r.opts
	opts.Renames = []Rename{{From: "Part", To: "Piece"}}
	piece := r.variant(func(d *schema.Table) {
		d.Name, d.Indexes[1].Backend = "Piece", schema.Congee
		slices.Reverse(d.Row.Fields)
	})
	extra := r.variant(func(d *schema.Table) { d.Name = "Extra" })
	outcomes := map[int]int{}
	for step := 1; ; step++ {
		sim := start.Kill()
		sim.FailAt(sim.Steps()+step, simfs.ErrIO)
		opts.FS = sim
		s, err := r.openAs(opts, piece, extra)
		if err == nil {
			err = s.Close()
		}
		if err == nil && sim.Steps() < start.Kill().Steps()+step {
			break
		}
		r.use(sim.PowerCut(uint64(step)))
		back := r.opts
		back.Renames, back.Keep = []Rename{{From: "Piece", To: "Part"}}, []string{"Extra"}
		s, openErr := r.openAs(r.opts)
		ok(t, openErr)
		tables := s.Tables()
		ok(t, errors.Join(s.Verify(t.Context()), s.Close()))
		if switched := tables[0].Table.Declared().Equal(piece.Table); switched != (len(tables) == 2) || !switched && (err == nil || !tables[0].Table.Declared().Equal(r.plan.Table)) {
			t.Fatalf("step %d gave %v, and left %d tables, the first %s", step, err, len(tables), tables[0].Table.Name)
		}
		outcomes[len(tables)]++
		r.opts, back = back, r.opts
		r.open().close() // the change can be undone, which shows that every row came through
		r.opts = back
	}
	if outcomes[1] == 0 || outcomes[2] == 0 {
		t.Errorf("the failures did not fall on both sides of the switch: %v", outcomes)
	}
}

func TestCounterPastANarrowerKeyStartsAgain(t *testing.T) {
	r := partRig(t).open()
	r.put(every(1, 300)...)
	r.remove(every(1, 300)[3:]...)
	r.close()
	narrow := r.variant(func(d *schema.Table) { d.Version, d.Row.Fields[0].Type = 2, &schema.Type{Kind: schema.Uint8} })
	got := new(gathered)
	s, err := Open(t.Context(), r.path, []Table{{
		Plan: narrow, Loader: got,
		Migrate: func(_ int, old rowcodec.Record, carried string) (string, error) {
			id, _ := old.Get("ID")
			return string([]byte{byte(id.(uint64))}) + carried[1:], nil
		},
	}}, r.opts)
	ok(t, err)
	ok(t, s.Close())
	if got.auto != 3 {
		t.Errorf("the counter is %d, want 3", got.auto)
	}
}
