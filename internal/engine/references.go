package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/orphans"
	"github.com/worktable/worktable/wal/errs"
)

// A reference is an index whose keys are primary keys of some table, which may be its own.
//
// One rule keeps references whole: a row that others may refer to is deleted only by a transaction that
// holds the gate of every table that could refer to it. So a single-row write, which has passed its own
// table's gate, only has to find the rows that it refers to; they stay until it has finished.
type reference struct {
	from  *Table
	index int
	to    *Table
}

// linkReferences tells each table what it refers to, and what refers to it, and gives each group its sweeper.
func (db *DB) linkReferences() error {
	for _, t := range db.tables {
		t.group, t.references, t.referrers = []*Table{t}, nil, nil
	}
	for _, from := range db.tables {
		for index, x := range from.plan.Indexes {
			if x.Ref == "" {
				continue
			}
			at := slices.IndexFunc(db.tables, func(t *Table) bool { return t.plan.Table.Name == x.Ref })
			if at < 0 && (!from.isDeclared() || x.Carried) {
				continue // this program neither adds nor deletes rows there
			}
			if at < 0 {
				return from.Errorf("%w: index %s refers to %s, which is not a table of this database", errs.ErrSchema, x.Name, x.Ref)
			}
			ref := reference{from, index, db.tables[at]}
			from.references = append(from.references, ref)
			ref.to.referrers = append(ref.to.referrers, ref)
			group, _ := db.closure([]*Table{from, ref.to})
			for _, t := range group {
				t.group = group
			}
		}
	}
	db.addSweepers()
	return nil
}

func (ref *reference) plan() *keyplan.IndexPlan { return ref.from.plan.Indexes[ref.index] }

// dangling names a row, and the missing one that it refers to.
func (ref *reference) dangling(row, target, how string) error {
	return ref.from.Errorf("%w: row %s refers by %s to %s %s, which %s", errs.ErrReference,
		ref.from.nameOf(row), ref.plan().Name, ref.to.plan.Table.Name, ref.to.primary.Format(target), how)
}

// checkTargets fails unless every row that a change newly refers to is there. Its moves must be planned. tx is
// its transaction, or nil.
func (t *Table) checkTargets(s *Scratch, change *rowChange, tx *Tx) error {
	for i := range t.references {
		ref := &t.references[i]
		// The primary index has no move, since only an insert gains a key there.
		if ref.index == 0 && change.before == nil {
			key, _ := s.primaryKey(t, change.after.row())
			if err := ref.checkTarget(s, key, change.after, tx); err != nil {
				return err
			}
		}
		at := slices.IndexFunc(s.moves, func(m move) bool { return m.index == ref.index })
		if at < 0 {
			continue
		}
		for _, k := range s.moves[at].gained {
			if err := ref.checkTarget(s, k.key, change.after, tx); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkTarget checks one entry of the row v.
func (ref *reference) checkTarget(s *Scratch, entry string, v *version, tx *Tx) error {
	target, refers := ref.plan().Target(entry)
	if !refers || ref.to.has(s, target, tx) || ref.to == ref.from && ref.to.primary.holds(s, v, target) { // a new row may refer to itself
		return nil
	}
	if tx != nil && tx.restores(ref) || ref.oldEntryAccepts(target) {
		return nil
	}
	err := ref.dangling(v.row(), target, "does not exist")
	if tx != nil && slices.ContainsFunc(tx.used, func(w *txTable) bool { return w.restored != nil }) {
		return fmt.Errorf("%w; %s", err, orphans.Advice(ref.from.plan.Table.Name, ref.plan().Name))
	}
	return err
}

// restores reports whether the transaction replaces all the rows of a reference, and need not check them.
func (tx *Tx) restores(ref *reference) bool {
	return slices.ContainsFunc(tx.used, func(w *txTable) bool {
		return w.table == ref.from && w.restored != nil && slices.Contains(w.restored.KeptReferences, ref.index)
	})
}

// has reports whether there is a row with a primary key, as tx sees it unless that is nil.
func (t *Table) has(s *Scratch, key string, tx *Tx) bool {
	t.noteUse()
	if tx != nil {
		// If the transaction has not used the table, holding its lock is enough to keep its rows there.
		if at := slices.IndexFunc(tx.used, func(w *txTable) bool { return w.table == t }); at >= 0 {
			w := tx.used[at]
			_, v := w.lookup(s, w.contents.indexes[0], key, latestStep)
			return v != nil
		}
	}
	return t.contents.Load().lookupLatest(s, 0, key) != nil
}

// referringTo starts a walk of the rows that refer to a primary key. The caller must close it.
func (tx *Tx) referringTo(ref reference, key string, want int) (*txTable, *Cursor) {
	w, _ := tx.use(ref.from) // it has the locks of the whole group
	span := Span{Index: ref.index, Bounds: ref.plan().Referrers(key)}
	span.Bounds.Empty = span.Bounds.Empty || ref.oldEntryIgnores(key)
	c := w.source().open(&span, false, want)
	c.scratch.keeper = w
	return w, c
}

// A rowInIndex names a row's entries in one index.
type rowInIndex struct {
	index *keyplan.IndexPlan
	key   string
}

// keptEntries returns the entries of a long row, and keeps them until the row changes. One row can refer to
// thousands that the transaction deletes, and the walk for each of those asks whether it still does.
func (w *txTable) keptEntries(s *Scratch, x *keyPlan, v *version) *keyplan.Entries {
	key, _ := s.primaryKey(w.table, v.row())
	kept := w.tx.keptKeys[rowInIndex{x.IndexPlan, key}]
	if kept.version != v {
		kept = rowEntries{x.IndexPlan, v, cmp.Or(kept.entries, new(keyplan.Entries))}
		_ = x.Entries(kept.entries, v.row()) // it was valid when it was written
		if w.tx.keptKeys == nil {
			w.tx.keptKeys = map[rowInIndex]rowEntries{}
		}
		w.tx.keptKeys[rowInIndex{x.IndexPlan, strings.Clone(key)}] = kept
	}
	return kept.entries
}

// checkReferrers fails if any row refers to one that the transaction has deleted.
func (tx *Tx) checkReferrers(s *Scratch, t *Table, deleted *version) error {
	for _, ref := range t.referrers {
		key, _ := s.primaryKey(t, deleted.row())
		_, c := tx.referringTo(ref, key, 1)
		rows := c.Next()
		var err error
		if len(rows) > 0 && !tx.restores(&ref) {
			err = ref.dangling(rows[0], key, "is being deleted")
		}
		c.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// checkReferences is part of a commit, so the order of a transaction's writes does not matter.
func (tx *Tx) checkReferences(s *Scratch) error {
	if !slices.ContainsFunc(tx.used, func(w *txTable) bool { return len(w.table.references)+len(w.table.referrers) > 0 }) {
		return nil
	}
	for _, w := range slices.Clone(tx.used) { // the checks use more tables
		for i := range w.writes.changes {
			var err error
			switch change := &w.writes.changes[i]; {
			case change.void():
			case change.after == nil:
				err = tx.checkReferrers(s, w.table, change.before)
			case len(w.table.references) > 0:
				_ = s.planMoves(w.contents, change.before, change.after) // both are valid
				err = w.table.checkTargets(s, change, tx)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// cascade deletes the rows that go with those that the operation under way has deleted, which is all that
// it has done from a position in the undo log on. That log is its queue, so neither a long chain nor a cycle
// troubles it.
func (tx *Tx) cascade(s *Scratch, first int) error {
	for i := first; i < len(tx.undo.writes); i++ {
		deleted := tx.undo.writes[i]
		t := deleted.table.table
		for _, ref := range t.referrers {
			if !ref.plan().Cascade {
				continue
			}
			key, _ := s.primaryKey(t, deleted.version.row())
			w, c := tx.referringTo(ref, key, 0)
			rows, all := c.collect(), artfork.Range{Low: c.span.Bounds.Low, High: c.span.Bounds.High}
			c.Close()
			if len(rows) == 0 {
				continue
			}
			if err := w.refusal(); err != nil {
				return err
			}
			w.removeRows(s, rows)
			if len(rows) >= worthAGap { // or checkReferrers would pass over all their entries
				w.addGap(ref.index, all)
			}
		}
	}
	return nil
}

// checkAllReferences looks at every row, in one view.
func (db *DB) checkAllReferences(ctx context.Context) error {
	if !slices.ContainsFunc(db.tables, func(t *Table) bool { return len(t.references) > 0 }) {
		return nil
	}
	view := db.holdView()
	defer view.release()
	for _, t := range db.tables {
		for _, ref := range t.references {
			if !ref.to.isDeclared() {
				continue // it may have been dropped
			}
			if err := ref.checkAll(ctx, view.snapshots[t.number], view.snapshots[ref.to.number]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (ref *reference) checkAll(ctx context.Context, from, to *snapshot) error {
	var s Scratch
	search := orphans.Search{
		From: ref.from.plan, Index: ref.index, To: ref.to.plan,
		Has: func(key string) bool { return to.lookup(&s, 0, key) != nil },
	}
	for link := range from.links {
		if link%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if v := from.versionAt(link); v != nil {
			search.Check(v.row())
		}
	}
	return search.Err()
}
