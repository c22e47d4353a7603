package simulation

import (
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/model"
)

// readWhileClosed opens the store for reading, also with the other release if it is rolled back or could be.
func (w *world) readWhileClosed() {
	w.close()
	stored, release := w.state, w.state.Release
	if both := declare.First | declare.Second; stored.Had == both && w.oneIn(2) {
		release = both &^ release
	}
	// Such an open leaves the history as it is, so a number that is too wide in it gives ErrSchema only when it is read.
	err := w.state.Open(release, [declare.MaxTables]model.Numbering{}, since(time.Now()))
	if err == nil && len(w.state.Orphans()) == 0 && !w.state.HasHadTooWide() {
		w.readStore(release, release != stored.Release)
	}
	w.state = stored
	w.launch(stored.Release)
}

func (w *world) readStore(release declare.Release, converts bool) {
	w.note("release %d opens for reading", release.Number())
	db, err := w.openDB(release, wt.ReadOnly())
	var want error
	if err != nil && converts { // a renamed table needs a writable open
		want = wt.ErrSchema
	}
	if !w.agree("OpenDB for reading", err, want) {
		return
	}
	w.countIf(converts, "OpenDB for reading: in another release's form")
	w.db, w.readOnly = db, true
	in := w.direct()
	in.tables = storedTables(w.state.Program, release)
	w.checkEverything(in)
	w.must(db.Verify(w.ctx), "Verify")
	for _, t := range those(in.tables, func(t *declare.Table) bool { return release.In(t.Historied) }) {
		w.history(t)
		w.viewAtRevision(t)
	}
	w.agree("write to a read-only store", db.Table(in.tables[0]).Delete(model.Key{}), wt.ErrReadOnly)
	w.letGoOfAll()
	w.must(db.Close(), "Close")
	w.db, w.readOnly = nil, false
}
