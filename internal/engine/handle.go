package engine

import (
	"errors"
	"fmt"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// A Scope is a database as it is now, in a view, or in a transaction.
type Scope struct {
	db   *DB
	view *view
	tx   *Tx
}

// A Handle is one table in a scope.
type Handle struct {
	table *Table
	view  *view
	tx    *Tx
}

// Handle returns the table with the given number.
func (s Scope) Handle(number int) Handle {
	return Handle{table: s.db.tables[number], view: s.view, tx: s.tx}
}

// Table returns the table behind h.
func (h *Handle) Table() *Table { return h.table }

func (t *Table) ended(what string) error {
	return t.Errorf("its %s has ended: %w", what, errs.ErrClosed)
}

func (h *Handle) checkOpen() error {
	switch {
	case h.view != nil && h.view.closed.Load():
		return h.table.ended("view")
	case h.tx != nil && h.tx.ended.Load():
		return h.table.ended("transaction")
	}
	return nil
}

// mustBeOpen is for reads, which have no error to return: any answer would be a wrong one.
func (h *Handle) mustBeOpen() {
	if err := h.checkOpen(); err != nil {
		panic(err)
	}
}

// Len returns the number of rows.
func (h *Handle) Len() int {
	h.mustBeOpen()
	t := h.table
	switch {
	case h.tx != nil:
		added := h.tx.mustUse(t).added
		return t.rowCount() + added
	case h.view != nil:
		return h.view.snapshots[t.number].rows
	}
	if s := t.newest.Load(); s != nil && s.state.Load()&outdated == 0 {
		return s.rows
	}
	t.lockLanes()
	defer t.unlockLanes()
	return t.rowCount()
}

// Put writes a copy of row, and returns the automatic key if it gave one.
func (h *Handle) Put(s *Scratch, row string, mode Mode) (given uint64, err error) {
	return h.put(s, row, mode, "")
}

func (h *Handle) put(s *Scratch, row string, mode Mode, basis string) (given uint64, err error) {
	if h.tx == nil {
		return h.table.put(s, newVersion(row), mode, basis)
	}
	w, err := h.tx.write(h.table)
	if err != nil {
		return 0, err
	}
	defer w.endOperation(s, w.beginOperation(), &err)
	if given, err = w.put(s, newVersion(row), mode, basis); err != nil {
		return 0, err
	}
	return given, w.checkContested(s, 0, 1)
}

// Replace writes row in place of basis, or returns ErrChanged if that is not the current row.
func (h *Handle) Replace(s *Scratch, basis, row string) error {
	if err := h.table.checkSameKey(s, basis, row); err != nil {
		return err
	}
	_, err := h.put(s, row, Update, basis)
	return err
}

func (t *Table) checkSameKey(s *Scratch, before, after string) error {
	primary := t.indexes[0]
	if primary.SameFields(before, after) {
		return nil
	}
	key, err := s.primaryKey(t, before)
	if err != nil {
		return err
	}
	if primary.Entries(&s.probe, after) != nil || !s.probe.Has(key) {
		return t.Errorf("%w: Modify may not change the primary key of row %s", errs.ErrInvalidKey, primary.Format(key))
	}
	return nil
}

// Basis returns the row with a primary key, for a caller that means to replace it.
func (h *Handle) Basis(s *Scratch, args []schema.Arg) (string, error) {
	t := h.table
	if h.tx != nil {
		if _, err := h.tx.write(t); err != nil {
			return "", err
		}
	}
	key, err := s.keyOf(t.indexes[0], args)
	if err != nil {
		return "", err
	}
	if v := h.lookup(s, t.indexes[0], key); v != nil {
		return v.row(), nil
	}
	if h.tx == nil && t.db.closed.Load() {
		return "", t.Errorf("%w", errDatabaseClosed)
	}
	return "", h.Abandon(t.notFound(key))
}

// Abandon ends a write that has read a row and then failed with err.
func (h *Handle) Abandon(err error) error {
	if h.tx != nil {
		return err
	}
	return h.table.settle(0, err)
}

// Delete removes the row with a primary key.
func (h *Handle) Delete(s *Scratch, args []schema.Arg) error {
	key, err := s.keyOf(h.table.indexes[0], args)
	if err != nil {
		return err
	}
	if h.tx == nil {
		return h.table.remove(s, key, &args[0])
	}
	w, err := h.tx.write(h.table)
	if err != nil {
		return err
	}
	return w.remove(s, key)
}

// Transact runs fn with a handle that is in a transaction: h's own, or else a new one.
func (h *Handle) Transact(fn func(Handle) error) error {
	if err := h.checkOpen(); err != nil {
		return err
	}
	if h.view != nil {
		return h.table.Errorf("a view is %w", errs.ErrReadOnly)
	}
	writing := func(s Scope) error {
		if _, err := s.tx.write(h.table); err != nil {
			return err
		}
		return fn(s.Handle(h.table.number))
	}
	if h.tx != nil {
		return writing(Scope{db: h.table.db, tx: h.tx})
	}
	return h.table.db.Update(writing)
}

// The operations below need a handle from Transact. Each is all or nothing.

// InsertAll inserts count rows. It asks for each in turn, and reports each automatic key.
func (h *Handle) InsertAll(s *Scratch, count int, row func(i int) (string, error), given func(i int, key uint64)) error {
	w := h.tx.mustUse(h.table)
	w.reserve(count)
	outcome := errUnfinished
	defer w.endOperation(s, w.beginOperation(), &outcome)
	var group [artfork.WarmKeys]*version
	for start := 0; start < count; start += len(group) {
		versions := group[:min(len(group), count-start)]
		for i := range versions {
			encoded, err := row(start + i)
			if err != nil {
				return fmt.Errorf("row %d: %w", start+i, err)
			}
			versions[i] = newVersion(encoded)
		}
		h.table.warm(s, versions)
		for i, v := range versions {
			contested := len(w.contested)
			key, err := w.put(s, v, Insert, "")
			if err == nil {
				err = w.checkContested(s, contested, 1)
			}
			if err != nil {
				return fmt.Errorf("row %d: %w", start+i, err)
			}
			if key != 0 {
				given(start+i, key)
			}
		}
	}
	outcome = nil
	return nil
}

// DeleteAll removes those of the rows that are still there.
func (h *Handle) DeleteAll(s *Scratch, rows []string) (deleted int) {
	w := h.tx.mustUse(h.table)
	for _, row := range rows {
		if key, err := s.primaryKey(h.table, row); err == nil && w.remove(s, key) == nil {
			deleted++
		}
	}
	return deleted
}

// A Revision is a row that is ready to replace another.
type Revision struct {
	version *version
	basis   string
}

// Revise copies row, which must have the primary key of basis.
func (h *Handle) Revise(s *Scratch, basis, row string) (Revision, error) {
	if err := h.table.checkSameKey(s, basis, row); err != nil {
		return Revision{}, err
	}
	return Revision{newVersion(row), basis}, nil
}

// UpdateAll writes the revisions. Unique keys have to be distinct only once all of them are in, so
// rows can trade keys.
func (h *Handle) UpdateAll(s *Scratch, revisions []Revision) (err error) {
	w := h.tx.mustUse(h.table)
	defer w.endOperation(s, w.beginOperation(), &err)
	for _, r := range revisions {
		contested := len(w.contested)
		_, err := w.put(s, r.version, Update, r.basis)
		if errors.Is(err, ErrChanged) {
			return h.table.Errorf("%w: Modify's callback wrote to one of the query's rows through the transaction", errors.ErrUnsupported)
		}
		if err != nil {
			return err
		}
		// Of a key's holders only the first can still let go, so a third one settles it early.
		if err := w.checkContested(s, contested, 2); err != nil {
			return err
		}
	}
	return w.checkContested(s, 0, 1)
}

// AutoCounter returns the greatest automatic key that has been used.
func (h *Handle) AutoCounter() uint64 {
	h.mustBeOpen()
	switch {
	case h.tx != nil:
		return h.tx.mustUse(h.table).auto
	case h.view != nil:
		return h.view.snapshots[h.table.number].auto
	}
	return h.table.auto.Load()
}

// SetAutoCounter needs a handle from Transact. A stored table's counter must not be lowered, since
// the log only ever raises it.
func (h *Handle) SetAutoCounter(value uint64) { h.tx.mustUse(h.table).auto = value }
