package simulation

import (
	"cmp"
	"testing/synctest"

	"github.com/worktable/worktable/tests/simulation/declare"
)

// deploy starts another release, which may be an earlier one. The third is rare, as only a restore leads back from it.
func (w *world) deploy() {
	release := declare.First
	if w.state.Release == declare.First || !declare.First.In(w.state.Had) && w.oneIn(2) || w.state.Release == declare.Third && w.oneIn(2) {
		release = declare.Second
	}
	if w.oneIn(7) {
		release = declare.Third
	}
	if !w.oneIn(5) {
		w.deleteMisfits(release)
	}
	w.close()
	w.launch(release)
}

// deleteMisfits tries to delete the rows for which a release would refuse the store.
func (w *world) deleteMisfits(release declare.Release) {
	for _, t := range storedTables(w.state.Program, w.state.Release) {
		for _, row := range w.state.Tables[t.Number].Rows {
			next := w.state
			if next.Release = release; next.Clashes(row) || next.IsTooWide(row) {
				w.deleteKey(w.direct(), t, row.Key())
			}
		}
	}
}

// dropTable has the first release drop the table that the second has added.
func (w *world) dropTable() {
	t := w.state.Program.Tables[len(w.state.Program.Tables)-1]
	if w.state.Release != declare.First || !w.state.Keeps(t, t.Releases) {
		return
	}
	w.freeDisk()
	w.agree("DropTable", w.db.DropTable(t.StoredName(declare.Second)), nil)
	next := w.state
	next.Drop(t)
	w.advance(next)
	w.line.synced()
	w.settle()
}

// launch opens the closed store with a release, or with the one before if that is refused. It may crash meanwhile.
func (w *world) launch(release declare.Release) {
	for {
		c, previous := w.prepareCrash(oneOf(w.random, 30, 300, 3000, 3000)), w.state.Release
		opened := w.open(release)
		w.disk.SetHook(nil)
		synctest.Wait()
		if !opened && release == previous && w.full {
			w.fail("the store does not open on a full disk")
		}
		if c.disk != nil {
			w.note("a crash in the middle of that")
			w.count("crash: during OpenDB")
			w.recoverFrom(c)
		} else if opened {
			break
		}
		release = cmp.Or(w.state.Release, release)
	}
	w.failing = false
	w.settle()
	w.checkEverything(w.direct())
}
