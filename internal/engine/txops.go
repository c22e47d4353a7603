package engine

import (
	"errors"
	"slices"
)

// An operation is one call inside a transaction. It is all or nothing: if it fails, its writes are taken
// back and the transaction can go on.

// An undoLog lists what the operation under way has replaced, in any table.
type undoLog struct {
	recording bool
	writes    []replaced
	few       [1]replaced
}

type replaced struct {
	table *txTable
	linkedRow
}

func (u *undoLog) note(w *txTable, link uint32, before *version) {
	if u.recording {
		u.writes = append(u.writes, replaced{w, linkedRow{link, before}})
	}
}

// A savepoint is what undoing an operation needs beside the undo log.
type savepoint struct{ auto, revision uint64 }

func (w *txTable) beginOperation() savepoint {
	w.tx.undo.recording = true
	return savepoint{w.auto, w.revision}
}

func (w *txTable) endOperation(s *Scratch, start savepoint, succeeded bool) {
	undo := &w.tx.undo
	undo.recording = false
	if !succeeded {
		for _, was := range slices.Backward(undo.writes) {
			// Its keys were valid before, and its entries are still in.
			_ = was.table.set(s, was.link, was.table.versionAt(was.link, latestStep), was.version)
		}
		w.auto, w.revision = start.auto, start.revision
	}
	clear(undo.writes)
	undo.writes, w.duplicates.unchecked = undo.writes[:0], w.duplicates.unchecked[:0]
	w.removeDropped(s)
}

// operate runs fn as one operation, unless the transaction may not write the table. fn holds the guard, so it
// should call back the user only where nothing else will do, and w must then be pinned.
func (w *txTable) operate(s *Scratch, fn func() error) error {
	tx := w.tx
	tx.lock()
	defer tx.unlock()
	if err := w.refusal(); err != nil {
		return err
	}
	if tx.undo.recording {
		return w.table.Errorf("%w: a callback wrote through the transaction in the middle of another write", errors.ErrUnsupported)
	}
	start, succeeded := w.beginOperation(), false
	defer func() { // also if a callback panics
		if !tx.ended.Load() {
			w.endOperation(s, start, succeeded)
		}
	}()
	err := fn()
	succeeded = err == nil
	return err
}

// reserve makes room for an operation on so many rows.
func (w *txTable) reserve(rows int) {
	w.writes.reserve(rows)
	w.tx.undo.writes = slices.Grow(w.tx.undo.writes, rows)
}

// deleteAll removes those of the rows that are still there, and returns their number.
func (w *txTable) deleteAll(s *Scratch, rows []string) (deleted int, err error) {
	err = w.operate(s, func() error {
		added := w.added
		w.removeRows(s, rows)
		deleted = added - w.added
		return w.cascade(s, 0)
	})
	return deleted, err
}

// cascade follows the deletes of an operation on the table, which begin at a position in the undo log. A fork
// of the past cannot tell what would go with them if it lacks a table that references tie to this one.
func (w *txTable) cascade(s *Scratch, first int) error {
	if base := w.tx.base; base != nil && len(w.table.referrers) > 0 && first < len(w.tx.undo.writes) {
		if i := slices.IndexFunc(w.table.group, base.lacks); i >= 0 {
			return w.table.group[i].notInPast()
		}
	}
	return w.tx.cascade(s, first)
}

func (w *txTable) removeRows(s *Scratch, rows []string) {
	w.reserve(len(rows))
	for group := range slices.Chunk(rows, warmKeys) {
		w.contents.warmRows(s, group)
		for _, row := range group {
			key, _ := s.primaryKey(w.table, row)
			_ = w.remove(s, key, unconditionally) // so nothing can fail
		}
	}
}

// modifyAll changes the rows. Unique keys have to be distinct only once all of them are in, so rows can
// trade keys.
func (w *txTable) modifyAll(s *Scratch, rows []string, change Changer) error {
	w.pinned.Store(true)
	versions := make([]*version, len(rows))
	for i, basis := range rows {
		row, err := change(basis)
		if err == nil {
			err = w.table.checkSameKey(s, basis, row)
		}
		if err != nil {
			return err
		}
		versions[i] = w.table.versionOf(row)
	}
	err := w.operate(s, func() error { return w.replaceRows(s, rows, versions) })
	if errors.Is(err, errChanged) {
		return w.table.Errorf("%w: Modify's callback wrote to one of the query's rows through the transaction", errors.ErrUnsupported)
	}
	return err
}

func (w *txTable) replaceRows(s *Scratch, rows []string, versions []*version) error {
	for i, v := range versions {
		unchecked := len(w.duplicates.unchecked)
		if _, err := w.put(s, v, &expectation{mode: Update, basis: rows[i]}); err != nil {
			return err
		}
		// Of the rows with one key only the first can still let go, so a third one settles it early.
		if err := w.checkUnique(s, unchecked, 2); err != nil {
			return err
		}
	}
	return w.checkUnique(s, 0, 1)
}
