package simulation

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/driver"
	"github.com/worktable/worktable/tests/simulation/model"
)

// An opening is the choices for one OpenDB.
type opening struct {
	release declare.Release
	once    string // the name of a new function of wt.Once, or ""
	deletes []*model.Row
	upserts []*model.Row
	refusal error // that the function returns
}

// planOpening has a function of wt.Once mend the orphans that the release would refuse, and write a row.
func (w *world) planOpening(release declare.Release) (o opening) {
	o.release = release
	state := w.state
	if state.Open(release, [declare.MaxTables]model.Numbering{}, since(time.Now())) != nil || w.oneIn(8) {
		return o
	}
	for orphans := state.Orphans(); len(orphans) > 0; orphans = state.Orphans() {
		o.deletes = append(o.deletes, orphans[0])
		state.DeleteRows(orphans[0])
	}
	// After a crash, only that row tells whether the function has run, so it must not expire.
	if t := oneOf(w.random, storedTables(state.Program, release)...); release != w.state.Release && w.oneIn(2) {
		o.upserts = w.validRows(state, t, model.Upsert, 1)
		if _, _ = state.Put(model.Upsert, o.upserts...); len(state.Due(state.Program.Tables, time.Now())) > 0 {
			o.upserts = nil
		}
	}
	if len(o.deletes)+len(o.upserts) > 0 {
		o.once = fmt.Sprint("once ", w.nextSerial())
		if w.oneIn(10) {
			o.refusal = errRefused
		}
	}
	return o
}

// model returns the state after an opening, but before its sweeps.
func (o opening) model(state model.State, numbering [declare.MaxTables]model.Numbering, when *model.Moment) (converted, next model.State, err error) {
	err = state.Open(o.release, numbering, when)
	converted = state
	for _, row := range o.deletes {
		err = errors.Join(err, state.Delete(row.Table, row.Key()))
	}
	_, refusal := state.Put(model.Upsert, o.upserts...)
	if o.once != "" {
		state.Onces = append(slices.Clip(state.Onces), o.once)
	}
	return converted, state, errors.Join(err, refusal, o.refusal, state.Commit(&converted, new(*when)))
}

func (w *world) options(o opening) []wt.Option {
	code := w.code(o.release)
	opts := []wt.Option{wt.WithSyncInterval(w.interval), wt.WithCheckpointBytes(oneOf[int64](w.random, 0, 1<<10, 8<<10))}
	for _, t := range storedTables(w.state.Program, o.release) {
		if t.Renamed && o.release != declare.First {
			opts = append(opts, wt.RenamedTable(t.StoredName(declare.First), t.StoredName(o.release)))
		}
		if o.release == declare.Third {
			opts = append(opts, wt.AllowDrop(t.StoredName(o.release)+".Note"))
		}
		if o.release == declare.Third && t.Migrated {
			opts = append(opts, code.Migrate(t, migrate))
		}
	}
	for _, name := range w.state.Onces {
		opts = append(opts, code.Once(name, func(driver.Tx) error { return errors.New("it has run before") }))
	}
	if o.once != "" {
		opts = append(opts, code.Once(o.once, o.run))
	}
	return opts
}

func (o opening) run(tx driver.Tx) error {
	err := o.refusal
	for _, row := range o.deletes {
		err = errors.Join(err, tx.Table(row.Table).Delete(row.Key()))
	}
	for _, row := range o.upserts {
		_, refusal := tx.Table(row.Table).Put(model.Upsert, row)
		err = errors.Join(err, refusal)
	}
	return err
}

func migrate(old wt.Record, row *model.Row) (*model.Row, error) {
	count, _ := old.Get("Count")
	label, keep := model.Migration(row.Table, reflect.ValueOf(count).Int())
	if !keep {
		return row, wt.DropRow
	}
	return row.With(declare.LabelColumn, model.CellOf(0, model.Value{Text: label})), nil
}

// open reports whether the release has opened the store.
func (w *world) open(release declare.Release) bool {
	o, began := w.planOpening(release), time.Now()
	w.interval = oneOf(w.random, 0, 0, 200*time.Millisecond)
	w.note("release %d opens, with a sync interval of %v", release.Number(), w.interval)
	if o.once != "" {
		w.note("Once deletes %v, upserts %v and returns %v", o.deletes, o.upserts, o.refusal)
	}
	call := fmt.Sprintf("OpenDB from release %d to %d", w.state.Release.Number(), release.Number())
	_, dry, want := o.model(w.state, [declare.MaxTables]model.Numbering{}, since(began))
	db, got := w.openDB(release, w.options(o)...)
	if got != nil && dry.HasHadTooWide() { // its history may or may not be kept still
		want = errors.Join(want, wt.ErrSchema)
	}
	w.db, w.hadInterval = db, w.hadInterval || w.interval > 0
	if !w.agree(call, got, want) {
		return false
	}
	w.countIf(o.once != "", "Once: ran")
	w.countIf(len(o.deletes) > 0, "Once: mended orphans")
	numbering := w.numbering(&dry)
	converted, next, _ := o.model(w.state, numbering, since(began))
	w.checkNumbering(&converted, numbering)
	w.mayJump = w.mayJump || w.interval > 0
	w.advance(next)
	w.line.synced()
	w.expire(began)
	return true
}

// numbering asks the store where the revisions of the tables that it has loaded stand.
func (w *world) numbering(state *model.State) (all [declare.MaxTables]model.Numbering) {
	for _, t := range state.Program.Tables {
		switch loaded := state.Release.In(t.Releases) || len(state.Group(t)) > 1; {
		case !state.Keeps(t, t.Revised):
		case !loaded:
			all[t.Number].Present = w.state.Tables[t.Number].Revision
		case t.Stored():
			revisions := persist.StoreOf(w.db).Revisions(t.Number)
			all[t.Number] = model.Numbering{Present: revisions.Present(), Next: revisions.Next()}
		default:
			revision := w.db.Table(t).Revision()
			all[t.Number] = model.Numbering{Present: revision, Next: revision + 1}
		}
	}
	return all
}

// checkNumbering checks that no revision can come twice, and that they jump only where some may have been lost.
func (w *world) checkNumbering(converted *model.State, numbering [declare.MaxTables]model.Numbering) {
	for n, t := range w.state.Program.Tables {
		revisions, before := numbering[n], &w.state.Tables[n]
		if revisions.Next == 0 {
			continue
		}
		w.same("the revision after OpenDB", t.Name, revisions.Present, converted.Tables[n].Revision)
		first := revisions.Next
		if revisions.Present != before.Revision {
			first = revisions.Present
		}
		if first <= w.given[n] {
			w.fail("%s goes on at revision %d, though it has had %d", t.Name, first, w.given[n])
		}
		if t.Stored() && before.Next != 0 && !w.mayJump {
			w.same("the first revision after OpenDB", t.Name, first, before.Next)
		}
	}
}
