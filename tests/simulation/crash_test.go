package simulation

import (
	"errors"
	"io/fs"
	"slices"
	"sync"
	"testing/synctest"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/driver"
	"github.com/worktable/worktable/tests/simulation/model"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// A crash is a copy of the disk, taken in the middle of some work. That work goes on, and is checked, on the
// original. The run then forgets it, and goes on with the copy.
type crash struct {
	mu      sync.Mutex
	calls   int // that change the disk before it
	take    func() *simfs.FS
	mayJump bool

	disk    *simfs.FS // nil until it has happened
	durable int       // in the line
	shown   *driver.View
}

// prepareCrash has one happen within about so many changes to the disk.
func (w *world) prepareCrash(calls int) *crash {
	disk, db, seed := w.disk, w.db, w.Uint64()
	c := &crash{calls: w.IntN(calls), take: disk.Kill, mayJump: w.mayJump}
	if !w.oneIn(3) {
		c.take = func() *simfs.FS { return disk.PowerCut(seed) }
	}
	if w.interval > 0 { // readers may be shown what a crash undoes
		db = nil
	}
	disk.SetHook(func(call simfs.Call) error {
		if call.Op.Mutates() {
			c.step(&w.line, db)
		}
		return nil
	})
	return c
}

func (c *crash) step(l *line, db *driver.DB) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls--; c.calls >= 0 || c.disk != nil {
		return
	}
	if db != nil {
		c.shown = new(db.View())
	}
	c.durable = int(l.durable.Load())
	c.disk = c.take()
}

func (w *world) crash() {
	works := []struct {
		calls int
		do    func()
	}{
		{3, func() { w.write(w.direct()) }}, {3, func() { w.write(w.direct()) }}, {3, w.transaction}, {3, w.transaction},
		{8, w.wait}, {60, w.upkeep}, {60, w.upkeep}, {12, w.close},
	}
	work := oneOf(w.random, works...)
	c := w.prepareCrash(work.calls)
	work.do()
	w.recoverFrom(c)
	w.launch(w.state.Release)
}

// failCall has the disk fail one call of some work. The store is then opened again, after Close or a crash.
func (w *world) failCall() {
	w.freeDisk()
	calls, work := w.IntN(3), w.transaction
	if w.oneIn(2) {
		calls, work = w.IntN(1<<w.IntN(8)), w.upkeep
	}
	w.note("the disk fails after %d calls", calls)
	w.failing = true
	w.disk.FailAt(w.disk.Steps()+1+calls, simfs.ErrIO)
	if work(); w.oneIn(2) {
		w.agree("Close", w.db.Close(), nil)
	}
	w.recoverFrom(w.prepareCrash(1))
	w.launch(w.state.Release)
}

// recoverFrom leaves the store closed, and the model in the state that the crash has left.
func (w *world) recoverFrom(c *crash) {
	w.disk.SetHook(nil)
	synctest.Wait()
	w.countIf(c.disk != nil, "crash: during work")
	c.calls = 0
	c.step(&w.line, nil) // unless it has happened already
	possible := w.line.states[c.durable:]
	if c.shown != nil {
		shown := w.storedRows(c.shown.Scope, w.state.Release)
		c.shown.Close()
		first := slices.IndexFunc(possible, func(s model.State) bool { return hasRows(&s, shown) })
		if first < 0 {
			w.fail("a view at the time of the crash had rows that no commit has left:%s", lines(shown[:]))
		}
		possible = possible[first:]
	}
	w.abandon()
	w.disk, w.mayJump = c.disk, w.mayJump || c.mayJump || w.hadInterval
	// A change of schema may have to be made again, which takes room.
	if w.full = w.full && possible[0].Release == w.state.Release && w.oneIn(2); w.full {
		w.disk.SetFree(0)
	}
	w.identify(possible)
}

// identify finds, by opening the store for reading, which of some states it is in.
func (w *world) identify(possible []model.State) {
	var found *finding
	for n, state := range slices.Backward(possible) {
		if found == nil || found.release != state.Release {
			found = w.examine(state.Release)
		}
		if state.Release == 0 || found.fits(&state) {
			w.note("the store has %d of %d further commits", n, len(possible)-1)
			w.countIf(n < len(possible)-1, "crash: lost a commit")
			w.countIf(n > 0, "crash: kept a commit that was not acknowledged")
			w.countIf(state.Release != possible[len(possible)-1].Release, "crash: undid a change of schema")
			w.state = state
			if w.line.restart(state); w.failing { // only a writable open can store what a failed sync has left readable
				w.line.restart(possible[:n+1]...)
			}
			return
		}
	}
	var oldest [declare.MaxTables][]*model.Row
	for n, table := range possible[0].Tables {
		oldest[n] = table.Rows
	}
	w.fail("the store is in none of %d possible states. It has the revisions %v, the automatic keys %v, and%s\nThe oldest has%s",
		len(possible), found.revisions, found.autos, lines(found.rows[:]), lines(oldest[:]))
}

// A finding is what a release reads in a store.
type finding struct {
	release   declare.Release
	err       error
	rows      [declare.MaxTables][]*model.Row
	revisions [declare.MaxTables]uint64
	autos     [declare.MaxTables]int64
}

func (w *world) examine(release declare.Release) *finding {
	f := &finding{release: release}
	if release == 0 {
		return f
	}
	db, err := w.openDB(release, wt.ReadOnly())
	if f.err = err; errors.Is(err, wt.ErrSchema) || errors.Is(err, fs.ErrNotExist) { // the crash came before the switch to it
		return f
	}
	w.must(err, "OpenDB after a crash")
	defer func() { w.must(db.Close(), "Close") }()
	f.rows = w.storedRows(db.Scope, release)
	fork := db.Fork()
	defer fork.Rollback()
	for _, t := range storedTables(w.state.Program, release) {
		f.revisions[t.Number] = persist.StoreOf(db).Revisions(t.Number).Present()
		if t.Options.Has(declare.Auto) {
			f.autos[t.Number] = w.lastAutomaticKey(fork, t)
		}
	}
	return f
}

func (w *world) lastAutomaticKey(fork driver.Tx, t *declare.Table) int64 {
	_, err := fork.Query(&model.Query{Table: t, Source: "All"}).Delete()
	w.must(err, "Delete in a fork")
	key, err := fork.Table(t).Put(model.Insert, model.NewRow(t).With(declare.TitleColumn, model.Cell{{Text: "title"}}))
	w.must(err, "Insert in a fork")
	return key[0].Number - 1
}

func (f *finding) fits(state *model.State) bool {
	return f.err == nil && hasRows(state, f.rows) && !slices.ContainsFunc(storedTables(state.Program, f.release), func(t *declare.Table) bool {
		table := &state.Tables[t.Number]
		return table.Revision != f.revisions[t.Number] || table.Auto != f.autos[t.Number]
	})
}

func storedTables(p *declare.Program, release declare.Release) []*declare.Table {
	return those(p.Tables, func(t *declare.Table) bool { return t.Stored() && release.In(t.Releases) })
}

func (w *world) storedRows(in driver.Scope, release declare.Release) (rows [declare.MaxTables][]*model.Row) {
	for _, t := range storedTables(w.state.Program, release) {
		rows[t.Number] = in.Query(&model.Query{Table: t, Source: "All"}).Collect()
	}
	return rows
}

func hasRows(state *model.State, rows [declare.MaxTables][]*model.Row) bool {
	return !slices.ContainsFunc(storedTables(state.Program, state.Release), func(t *declare.Table) bool {
		return !readsAs(state.Release, state.Tables[t.Number].Rows, rows[t.Number])
	})
}
