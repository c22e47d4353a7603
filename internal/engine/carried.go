package engine

import (
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// After a rollback, a table's rows end in fields that the program lacks. The table then works by the stored
// plan, so their references, revisions and history go on. The program's decoder stops short of them, and
// its encoder leaves them out, so every write adds them here.

// loadCarrying replaces a declared table, before it is loaded, with one that has its stored plan.
func (db *DB) loadCarrying(number int, plan *keyplan.Plan) persist.Loader {
	t := newTable(db, number, plan)
	t.Codec, db.tables[number] = db.tables[number].Codec, t
	return loader{t}
}

// versionOf returns the version of a row that the program has encoded.
func (t *Table) versionOf(row string) *version {
	if t.plan.Carrier != nil {
		row += t.plan.Carrier.Zeros
	}
	return newVersion(row)
}

// inherit gives a version from versionOf the carried values of the one that it replaces. Either may be nil.
func (t *Table) inherit(before, after *version) (*version, error) {
	if t.plan.Carrier == nil || after == nil {
		return after, nil
	}
	if before != nil {
		after = newVersion(t.plan.Carrier.Inherit(before.row(), after.row()))
	}
	if after.size > schema.MaxRow {
		return nil, t.Errorf("with the fields of another release, the row is %w: the limit is %d bytes", errs.ErrTooLarge, schema.MaxRow)
	}
	return after, nil
}
