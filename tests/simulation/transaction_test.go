package simulation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/driver"
	"github.com/worktable/worktable/tests/simulation/model"
)

// A transaction is one under way.
type transaction struct {
	session
	tx     driver.Tx
	byHand bool
	cancel context.CancelFunc
	hooks  int // that have run
}

// transaction runs one in any of the three ways, within one step, since the clock cannot move while it holds locks.
func (w *world) transaction() {
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	draft, began := w.state, time.Now()
	t := &transaction{session: session{state: &draft, tables: draft.Declared()}, cancel: cancel}
	call := oneOf(w.random, "Update", "Transact", "Begin")
	var named []*declare.Table
	if call != "Update" && w.oneIn(2) {
		named = append(named, w.anyTable(t.tables))
		t.tables = those(draft.Group(named[0]), func(t *declare.Table) bool { return draft.Release.In(t.Releases) })
	}
	w.note("%s, on %d tables", call, len(t.tables))
	hasHook := w.oneIn(3)
	var got error
	want := errPanic // unless its function returns
	body := func(tx driver.Tx) (returned error) {
		t.tx, t.Scope = tx, tx.Scope
		if hasHook {
			tx.OnCommit(func() { t.hooks++ })
		}
		w.work(t)
		returned, want = w.end(t, call != "Update")
		return returned
	}
	switch call {
	case "Update":
		got = unpanic(func() error { return w.db.Update(body) })
	case "Transact":
		got = unpanic(func() error { return w.db.Transact(ctx, body, named...) })
	default:
		t.byHand = true
		got = unpanic(func() error { return w.byHand(ctx, named, body) })
	}
	want = cmp.Or(want, draft.Commit(&w.state, since(began)))
	done := w.agree("transaction by "+call, got, want)
	w.same("whether OnCommit ran", "the transaction", t.hooks == 1, done && hasHook)
	if !done {
		w.refused(draft, got, want)
		return
	}
	stored := slices.ContainsFunc(w.state.Declared(), func(t *declare.Table) bool { return t.Stored() && len(draft.ChangesSince(&w.state, t)) > 0 })
	w.committed(draft, hasHook && stored)
}

func (w *world) byHand(ctx context.Context, tables []*declare.Table, body func(driver.Tx) error) error {
	tx, err := w.db.Begin(ctx, tables...)
	w.must(err, "Begin")
	defer tx.Rollback()
	if err := body(tx); err != nil {
		return err
	}
	if w.oneIn(3) {
		return elsewhere(tx.Commit)
	}
	return tx.Commit()
}

// errPanic is the value of a panic that a transaction's function makes on purpose.
var errPanic = fmt.Errorf("%w, with a panic", errRefused)

func unpanic(call func() error) (err error) {
	defer func() {
		if problem := recover(); problem == any(errPanic) {
			err = errPanic
		} else if problem != nil {
			panic(problem)
		}
	}()
	return call()
}

func (w *world) work(t *transaction) {
	for range 1 + w.IntN(1<<w.IntN(5)) {
		switch choice := w.IntN(20); {
		case choice < 12:
			w.write(t.session)
		case choice < 17:
			w.read(t.session)
		case choice < 19 || t.byHand: // which would wait a second for another goroutine to take over
			w.read(w.direct())
		default:
			table := oneOf(w.random, t.tables...)
			w.agree("write through db in a transaction", w.db.Table(table).Delete(w.anyKey(t.state, table, table.Indexes[0])), wt.ErrInTransaction)
		}
	}
	w.checkChanges(t.session, &w.state)
}

// end decides how a transaction ends. It returns what its function does, and the error that this must lead to.
func (w *world) end(t *transaction, hasContext bool) (returned, want error) {
	others := those(w.state.Declared(), func(table *declare.Table) bool { return !slices.Contains(t.tables, table) })
	switch choice := w.IntN(20); {
	case choice < 2:
		return errRefused, errRefused
	case choice == 2:
		panic(errPanic)
	case choice == 3 && hasContext:
		t.cancel()
		w.writeBeside(t)
		w.read(t.session)
		w.checkTable(t.session, w.anyTable(t.tables))
		return nil, context.Canceled
	case choice == 4 && len(others) > 0:
		_ = t.Table(others[0]).Delete(model.Key{}) // ignoring the error must not help
		return nil, wt.ErrUndeclared
	}
	return nil, nil
}

// writeBeside waits for another goroutine's write, which only the end of the transaction can let through.
func (w *world) writeBeside(t *transaction) {
	table := w.anyTable(t.tables)
	if key := w.newKey(table.Indexes[0]); w.state.Row(table, key) == nil {
		w.agree("write beside a cancelled transaction", elsewhere(func() error { return w.db.Table(table).Delete(key) }), wt.ErrNotFound)
	}
}

// elsewhere makes a call on another goroutine.
func elsewhere(call func() error) error {
	done := make(chan error)
	go func() { done <- call() }()
	return <-done
}

// checkChanges compares the net changes of a transaction or fork in one of its tables.
func (w *world) checkChanges(in session, base *model.State) {
	t := w.anyTable(in.tables)
	got, want := in.Table(t).Changes(), in.state.ChangesSince(base, t)
	w.countIf(len(want) > 0, "Changes: some")
	w.sameChanges("Changes", t.Name, got, want)
}

func (w *world) sameChanges(call string, of any, got []driver.Change, want []model.Change) {
	alike := func(got driver.Change, want model.Change) bool {
		return want.Old.Reads(w.state.Release, got.Old) && want.New.Reads(w.state.Release, got.New)
	}
	if !slices.EqualFunc(got, want, alike) {
		w.fail("%s of %v gave%s\nwant%s", call, of, lines(got), lines(want))
	}
}
