package engine

import (
	"context"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// A Scope is a database as it is now, in a view, or in a transaction.
type Scope struct {
	db     *DB
	view   *view
	tx     *Tx
	anchor *anchor // nil unless the transaction is ended by hand
	latest bool    // outside views and transactions, it sees commits that are not synced yet
}

// A Handle is one table in a scope.
type Handle struct {
	table  *Table
	view   *view
	tx     *Tx
	anchor *anchor
	live   uint64 // liveBit if there is neither a view nor a transaction, and otherwise 0
	latest bool
}

const liveBit = everyEpoch + 1

// Handle returns the table with the given number.
func (s Scope) Handle(number int) Handle {
	h := Handle{table: s.db.tables[number], view: s.view, tx: s.tx, anchor: s.anchor, latest: s.latest}
	if s.view == nil && s.tx == nil {
		h.live = liveBit
	}
	return h
}

// Table returns the table behind h.
func (h *Handle) Table() *Table { return h.table }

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

// reading returns the table's part in the handle's transaction, or nil outside one. It is nil too if the
// transaction did not declare the table: that has doomed it, and the read sees the database instead.
func (h *Handle) reading() *txTable {
	if h.tx == nil {
		if h.view == nil || h.view.reads == nil {
			h.table.noteUse()
		}
		return nil
	}
	h.mustBeOpen()
	w, err := h.tx.use(h.table)
	if err != nil && h.tx.isFork { // which has no commit to fail
		panic(err)
	}
	return w
}

// totals is what a table counts, at one instant.
type totals struct {
	rows           int
	auto, revision uint64
	time           int64
}

// totalsLocked needs every lane, or the gate closed.
func (t *Table) totalsLocked() totals { return totals{t.rowCount(), t.auto.Load(), t.revision, t.time} }

func (h *Handle) totals() totals {
	t := h.table
	if h.tx != nil {
		h.tx.lock()
		defer h.unlock()
	}
	if w := h.reading(); w != nil {
		return w.totals()
	}
	if h.view != nil {
		h.mustBeOpen()
		if past := h.view.pastOf(t); past != nil {
			return past.pastTotals()
		}
		return h.view.snapshots[t.number].totals
	}
	if h.latest {
		return t.latestTotals()
	}
	return t.shownTotals()
}

func (t *Table) latestTotals() totals {
	if s := t.freshSnapshot(); s != nil {
		return s.totals
	}
	t.lockLanes()
	defer t.unlockLanes()
	return t.totalsLocked()
}

// Len returns the number of rows.
func (h *Handle) Len() int {
	if h.view != nil {
		h.view.reads.noteTable(h.table, true)
	}
	return h.totals().rows
}

// Revision returns the table's last revision. A transaction that has written the table sees its own.
func (h *Handle) Revision() uint64 {
	if h.view != nil {
		h.view.reads.noteTable(h.table, false)
	}
	return h.totals().revision
}

// Put writes a row. With IfRevision, the row says which revision it expects.
func (h *Handle) Put(row Draft, mode Mode) (Written, error) {
	want := expectation{mode: mode}
	if mode == IfRevision {
		if err := h.table.needsRevision("UpdateIf"); err != nil {
			return Written{}, err
		}
		want.revision = h.table.revisionOf(row.version.row())
	}
	return h.put(row.version, &want)
}

// PutVerbatim is Put for a row that keeps its revision, and its automatic key even if that is zero. The
// table's counters rise to cover it. It needs a handle from Transact.
func (h *Handle) PutVerbatim(row Draft, mode Mode) error {
	_, err := h.put(row.version, &expectation{mode: mode, verbatim: true})
	return err
}

func (h *Handle) put(v *version, want *expectation) (written Written, err error) {
	t, done := h.table, false
	if t.plan.Carrier != nil {
		v = t.versionOf(v.row())
	} else if h.tx == nil && want.mode != Insert {
		if written.Revision, done, err = t.replace(v, want); done {
			return written, err
		}
	}
	s := borrowScratch()
	if h.tx != nil {
		written, err = h.putInTransaction(s, v, want)
	} else {
		written, err = t.put(s, v, want)
	}
	s.giveBack()
	return written, err
}

func (h *Handle) putInTransaction(s *Scratch, v *version, want *expectation) (written Written, err error) {
	h.tx.lock()
	defer h.unlock()
	w, err := h.tx.use(h.table)
	if err != nil {
		return Written{}, err
	}
	err = w.operate(s, func() error {
		if written, err = w.put(s, v, want); err != nil {
			return err
		}
		return w.checkUnique(s, 0, 1)
	})
	return written, err
}

// Delete removes the row with a primary key.
func (h *Handle) Delete(s *Scratch, args []keyplan.Arg) error {
	return h.delete(s, args, &expectation{mode: Update})
}

// DeleteIf is Delete for a row that must have a revision.
func (h *Handle) DeleteIf(s *Scratch, args []keyplan.Arg, revision uint64) error {
	if err := h.table.needsRevision("DeleteIf"); err != nil {
		return err
	}
	return h.delete(s, args, &expectation{mode: IfRevision, revision: revision})
}

func (h *Handle) delete(s *Scratch, args []keyplan.Arg, want *expectation) error {
	t := h.table
	key, err := s.keyOf(&t.primary, args)
	if err != nil {
		return err
	}
	if h.tx == nil && len(t.referrers) == 0 {
		done, err := t.write(s, key, t.primary.hash(key), nil, want)
		return t.settle(done, err)
	}
	// A row that others may refer to goes only in a transaction; see checkTargets.
	return h.Transact(func(h Handle) error {
		w := h.reading()
		return w.operate(s, func() error {
			if err := w.remove(s, key, want); err != nil {
				return err
			}
			return w.cascade(s, 0)
		})
	})
}

// Transact runs fn with a handle that is in a transaction and may write: h's own, or else a new one.
// fn runs no callback of the user's.
func (h *Handle) Transact(fn func(Handle) error) error { return h.transact(true, fn) }

func (h *Handle) transact(noUserCode bool, fn func(Handle) error) error {
	t := h.table
	if err := h.checkOpen(); err != nil {
		return err
	}
	if h.view != nil {
		return t.Errorf("a view is %w", errs.ErrReadOnly)
	}
	writing := func(s Scope) error {
		if _, err := s.tx.write(t); err != nil {
			return err
		}
		return fn(s.Handle(t.number))
	}
	if h.tx != nil {
		if noUserCode {
			h.tx.lock()
			defer h.unlock()
		}
		return writing(Scope{db: t.db, tx: h.tx, anchor: h.anchor})
	}
	return t.db.transactOn(context.Background(), t, noUserCode, writing)
}
