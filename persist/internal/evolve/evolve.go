// Package evolve brings stored tables in line with those that a program declares. It also drops and
// renames them.
package evolve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// A Program is what a program says about its tables.
type Program struct {
	Tables []Table
	convert.Names
	Keep []string // undeclared tables beside which new ones may be created
	Once []string // the names of its functions that run once for each store
}

// A Host does the parts of an open that are not about schemas.
type Host struct {
	Checkpoint func(context.Context) error // empties the log
	// Load is called once, with a manifest and its table for each declared one.
	Load func(*format.Manifest, []Stored) error
	// RunOnce follows Load if some of Program.Once are due.
	RunOnce func(due []string, commit Commit) error
}

// Table is a table that the program declares. persist.Table describes the fields.
type Table struct {
	Plan    *keyplan.Plan
	Migrate convert.Migration
}

// An opening is a program's first meeting with a store.
type opening struct {
	Program
	store *store.Store
	host  Host

	foldsLog bool // see foldLog
}

// An evolution is all that Open has to do to the stored tables. It is worked out, and can be
// refused, before any file is touched.
type evolution struct {
	renamed *format.Manifest // the current one after the renames
	renames []convert.Rename
	asked   int // how many of the renames are the program's; the others take a rename back
	changes []tableChange
	created []*keyplan.Plan
	once    []string // the functions that are due
}

// A tableChange takes the stored table with an ID to a declared one.
type tableChange struct {
	*convert.Change
	id uint32
}

// Reconcile brings the stored tables in line with the declared ones, and has them loaded. The caller holds the job lock.
func Reconcile(ctx context.Context, files *store.Store, p Program, host Host) error {
	o := &opening{Program: p, store: files, host: host}
	o.Tables = slices.Clone(o.Tables)
	for i := range o.Tables {
		if t := &o.Tables[i]; t.Plan.Program != nil || !files.ReadOnly {
			t.Plan = t.Plan.Named()
		}
	}
	e, err := o.planEvolution()
	if err == nil && o.store.ReadOnly {
		err = e.refuseReadOnly()
	}
	if err == nil {
		err = o.review(ctx, &e)
	}
	if err == nil && !o.store.ReadOnly && len(e.renames)+len(e.changes)+len(e.created)+len(e.once) > 0 {
		err = o.store.Attempt(func() error { return o.evolve(ctx, e) })
	}
	if err != nil || len(e.once) > 0 { // which run on the loaded tables
		return err
	}
	if o.store.ReadOnly {
		return o.load(e.renamed, e)
	}
	return o.load(o.store.Manifest(), e)
}

func (o *opening) planEvolution() (e evolution, err error) {
	renamed := o.store.Manifest().Clone()
	e.renamed, e.once = renamed, o.pendingOnce(renamed)
	e.renames, err = applyRenames(renamed, o.Renames)
	if err != nil {
		return e, err
	}
	back, err := o.renameBack(renamed)
	if err != nil {
		return e, err
	}
	e.asked, e.renames = len(e.renames), append(e.renames, back...)
	var problems []error
	for _, declared := range o.Tables {
		t := renamed.Table(declared.Plan.Table.Name)
		if t == nil {
			if declared.Plan.Table.Persist {
				e.created = append(e.created, declared.Plan)
			}
			continue
		}
		if !declared.Plan.Table.Persist {
			problems = append(problems, fmt.Errorf("%w: table %s: it is stored, but now declared memory-only: put persist back on its pk, "+
				"or give it another name with table= and delete the stored one with DropTable", errs.ErrSchema, t.Schema.Name))
			continue
		}
		rules := convert.Rules{AllowDrop: o.Droppable(e.renames), Migrate: declared.Migrate, Unicode: t.Unicode, Declared: o.Declared}
		if o.store.ReadOnly {
			rules.Unicode = keyplan.UnicodeVersion // loading builds folded keys again by itself
		}
		change, err := convert.Adopt(t.Plan, declared.Plan, rules)
		problems = append(problems, err)
		if change != nil {
			problems = append(problems, o.checkHistoryTag(t, change.To))
			e.changes = append(e.changes, tableChange{change, t.ID})
		}
	}
	return e, errors.Join(append(problems, o.checkStrays(renamed, e.created))...)
}

// checkStrays refuses to create a table beside an undeclared one. That is what a renamed struct
// looks like, and its rows would seem to be lost.
func (o *opening) checkStrays(m *format.Manifest, created []*keyplan.Plan) error {
	if len(created) == 0 {
		return nil
	}
	var names []string
	for _, plan := range created {
		names = append(names, plan.Table.Name)
	}
	var problems []error
	for _, t := range m.Tables {
		stray := t.Schema.Name
		if o.Declares(stray) || slices.Contains(o.Keep, stray) {
			continue
		}
		likest := slices.MaxFunc(created, func(a, b *keyplan.Plan) int {
			return convert.SharedFields(t.Schema, a.Table) - convert.SharedFields(t.Schema, b.Table)
		})
		if slices.Contains(o.Renames, convert.Rename{From: stray, To: likest.Table.Name}) {
			problems = append(problems, fmt.Errorf("%w: table %s is stored but not declared, and wt.RenamedTable(%[2]q, %q) counts as "+
				"done, for an earlier table of that name: rename this one with the command worktable rename", errs.ErrSchema, stray, likest.Table.Name))
			continue
		}
		problems = append(problems, fmt.Errorf("%w: table %s is stored but not declared, and %s would be created empty beside it: "+
			"if it was renamed, pass wt.RenamedTable(%[2]q, %[4]q); if this is meant, pass wt.KeepTable(%[2]q)",
			errs.ErrSchema, stray, strings.Join(names, " and "), likest.Table.Name))
	}
	return errors.Join(problems...)
}

// refuseReadOnly lets through what needs no file to change. A table that is not stored yet reads as empty.
// Rows are converted as they load if they differ only in form, or if the store has had the declared description.
func (e evolution) refuseReadOnly() error {
	const mend = "a read-only open cannot do that; open the store once without wt.ReadOnly()"
	if e.asked > 0 {
		return fmt.Errorf("%w: table %s has yet to be renamed %s, and %s", errs.ErrSchema, e.renames[0].From, e.renames[0].To, mend)
	}
	if len(e.once) > 0 {
		return fmt.Errorf("%w: wt.Once(%q) has yet to run, and %s", errs.ErrSchema, e.once[0], mend)
	}
	for _, c := range e.changes {
		if !c.Returns && !c.From.Table.Declared().SameButForm(c.To.Table.Declared()) {
			return fmt.Errorf("%w: table %s has to be converted to its declared form, and %s", errs.ErrSchema, c.To.Table.Name, mend)
		}
	}
	return nil
}
