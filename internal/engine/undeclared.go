package engine

import (
	"context"
	"slices"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
)

// A store can hold tables that the program does not declare, as it does for the release before the one that
// added them. Those that refer to the program's tables are loaded all the same, behind the declared ones. So a
// delete is refused, or cascades, just as it would in the program that knows them. Nothing else uses them.

// addUndeclared adds such a table while the store is being opened.
func (db *DB) addUndeclared(plan *keyplan.Plan) persist.Loader {
	t := newTable(db, len(db.tables), plan)
	t.expiring = nil // that is for a program that declares it to decide
	db.tables = append(db.tables, t)
	return loader{t}
}

func (t *Table) isDeclared() bool { return t.number < t.db.declared }

// DropTable deletes a stored table that the program does not declare.
func (db *DB) DropTable(name string) error {
	at := slices.IndexFunc(db.tables, func(t *Table) bool { return !t.isDeclared() && t.plan.Table.Name == name })
	if at < 0 {
		return db.store.DropTable(name)
	}
	t := db.tables[at]
	return db.transactOn(context.Background(), t, true, func(s Scope) error {
		if _, err := s.tx.write(t); err != nil {
			return err
		}
		if err := db.store.DropTable(name); err != nil {
			return err
		}
		t.discardRows()
		t.sweeper.held.forget()
		t.sweeper.planAt(t.sweeper.now())
		return nil
	})
}

// discardRows empties a table without a commit. It needs the gate.
func (t *Table) discardRows() {
	old := t.contents.Load()
	keys := make([]keyPlan, len(old.indexes))
	for i, x := range old.indexes {
		keys[i] = x.keyPlan
	}
	t.lockLanes()
	defer t.unlockLanes()
	for i := range t.lanes {
		t.lanes[i].rows, t.lanes[i].bytes = 0, 0
	}
	old.outdateSnapshots()
	t.contents.Store(newContents(t, keys))
}
