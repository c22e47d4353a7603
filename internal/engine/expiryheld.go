package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/expiry"
	"github.com/worktable/worktable/persist/keyplan"
)

// heldRows is what a sweeper remembers of the due rows that others keep from going, so that neither sweeps
// nor unrelated commits pay for them again.
type heldRows struct {
	any atomic.Bool // commits look at this before they take the lock

	sync.Mutex
	holds   expiry.Holds
	indexes []heldIndex // those of the last sweep
}

type heldIndex struct {
	dueRows      // as the holds assume
	walked  gaps // ranges whose rows are all held
}

// review brings the holds up to the due times of a sweep. It needs the lock.
func (h *heldRows) review(st *sweepTx) {
	sameIndex := func(a heldIndex, b dueRows) bool { return a.table == b.table && a.span.Index == b.span.Index }
	if h.holds.Len() == 0 || !slices.EqualFunc(h.indexes, st.due, sameIndex) {
		h.holds, h.indexes = expiry.Holds{}, make([]heldIndex, len(st.due))
	}
	for i, due := range st.due {
		// A row that held others may have fallen due since.
		since := due.span
		if before := h.indexes[i].span.Bounds; !before.Empty {
			since.Bounds.From(upperEnd(before.High))
		}
		h.indexes[i].dueRows = due
		if h.holds.Len() == 0 || !hasKeys(&since.Bounds) {
			continue
		}
		c := st.use(due.table).source().open(&since, false, 0)
		for rows := c.Next(); len(rows) > 0; rows = c.Next() {
			for _, row := range rows {
				h.release(&st.scratch, due.table, row)
			}
		}
		c.Close()
	}
}

// skip moves the start of a walk past rows that are held, and reports whether anything can be left. It needs the lock.
func (h *heldRows) skip(at int, rest *keyplan.Bounds) bool {
	r := artfork.Range{Low: rest.Low, High: rest.High}
	h.indexes[at].walked.skip(&r, 0)
	rest.From(r.Low)
	return hasKeys(rest)
}

// noteWalked notes that each row of an index below a key is held, or is being deleted. It needs the lock.
func (h *heldRows) noteWalked(at int, below string) {
	h.any.Store(h.holds.Len() > 0)
	if x := &h.indexes[at]; h.holds.Len() > 0 && !x.span.Bounds.Empty {
		x.walked.add(artfork.Range{Low: x.span.Bounds.Low, High: below}, 0)
	}
}

// notice follows a commit, and reports whether it may have let go of a due row.
func (h *heldRows) notice(s *Scratch, t *Table, commit *tableCommit) (released bool) {
	if !h.any.Load() {
		return false
	}
	for i := range commit.changes {
		change := &commit.changes[i]
		if change.void() || change.before != nil && change.after != nil && !change.rekeyed {
			continue
		}
		h.Lock()
		if change.after == nil {
			released = h.release(s, t, change.before.row()) || released
		} else {
			released = h.release(s, t, change.after.row()) || released
			h.revisit(s, t.number, change.after.row())
		}
		h.Unlock()
	}
	return released
}

// release forgets what depends on a row, and reports whether any due row did. It needs the lock.
func (h *heldRows) release(s *Scratch, t *Table, row string) bool {
	key, _ := s.primaryKey(t, row)
	released := h.holds.Release(expiry.ID{Table: t.number, Key: key})
	for _, due := range released {
		h.revisit(s, due.Table, due.Data)
	}
	return len(released) > 0
}

// revisit has the next walk look at a row. It needs the lock.
func (h *heldRows) revisit(s *Scratch, table int, row string) {
	for i := range h.indexes {
		if x := &h.indexes[i]; x.table != nil && x.table.number == table {
			if entry, ok := x.table.placeOf(s, &Span{Index: x.span.Index}, row); ok {
				x.walked.occupy(entry)
			}
		}
	}
}

// retryTooLarge has the next walk look again at the rows whose cascades did not fit in a commit.
func (h *heldRows) retryTooLarge(s *Scratch) {
	h.Lock()
	defer h.Unlock()
	for _, due := range h.holds.ReleaseTooLarge() {
		h.revisit(s, due.Table, due.Data)
	}
}

func (h *heldRows) anyTooLarge() bool {
	h.Lock()
	defer h.Unlock()
	return h.holds.AnyTooLarge()
}

// forget follows a sweep that failed, whose walks took its deletes for granted.
func (h *heldRows) forget() {
	h.Lock()
	defer h.Unlock()
	h.holds, h.indexes = expiry.Holds{}, nil
	h.any.Store(false)
}
