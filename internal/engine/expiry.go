package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// An expiry is an index on the time at which rows are deleted.
type expiry struct {
	index  int
	bounds keyplan.Bounds // of the times that are not zero
}

// expiryBatch is how many due rows one look at the index, and one transaction, takes on.
const expiryBatch = 256

// dueRows is the rows of a table that are due by one of its indexes.
type dueRows struct {
	table *Table
	span  Span
}

func (t *Table) dueBy(index int, now time.Time) dueRows {
	return dueRows{t, Span{Index: index, Bounds: t.plan.Indexes[index].DueBy(now)}}
}

// batchAfter returns some of the rows that follow the key after, unless that is "", and the key of the last.
func (d *dueRows) batchAfter(s *Scratch, h *Handle, after string) (rows []string, last string) {
	c := h.Open(&d.span, false, expiryBatch)
	defer c.Close()
	if after != "" {
		c.StartAfter(after)
	}
	rows = c.Next()
	if len(rows) == 0 {
		return nil, ""
	}
	rows = slices.Clone(rows[:min(len(rows), expiryBatch)])
	last, _ = d.table.placeOf(s, &d.span, rows[len(rows)-1])
	return rows, strings.Clone(last)
}

// firstDueAfter returns when the first row falls due that is not due by now.
func (h *Handle) firstDueAfter(index int, now time.Time) (time.Time, bool) {
	x := h.table.plan.Indexes[index]
	span := Span{Index: index, Bounds: x.Expiring()}
	if due := x.DueBy(now); !due.Empty {
		span.Bounds.From(upperEnd(due.High))
	}
	c := h.Open(&span, false, 1)
	defer c.Close()
	rows := c.Next()
	if len(rows) == 0 {
		return time.Time{}, false
	}
	entry, _ := h.table.placeOf(&c.scratch, &span, rows[0])
	return x.Due(entry), true
}

// A sweepPass is one look at every row that is due. What it does depends only on the tables and on its
// first three fields, so it keeps replicas equal.
//
// A due row that others refer to is held. The pass tries it again when it has deleted one of those, so a
// chain takes one pass. Whatever else lets go of a held row is left to the next pass.
type sweepPass struct {
	scope Scope
	due   []dueRows
	most  int // it stops once it has deleted so many rows; 0 for no limit

	deleted  int
	anyHeld  bool
	released []rowName // referred to by rows that it has deleted since one was held
	pending  map[rowName]bool
	commit   commitSize // of the transaction under way
}

// A rowName is a primary key of a table.
type rowName struct {
	table *Table
	key   string
}

func (p *sweepPass) stopped() bool { return p.deleted >= cmp.Or(p.most, math.MaxInt) }

func (p *sweepPass) run(ctx context.Context) (err error) {
	s := borrowScratch()
	defer s.giveBack()
	note := func(failure error) {
		if !errors.Is(failure, errs.ErrReadOnly) { // a table in memory expires beside read-only ones
			err = errors.Join(err, failure)
		}
	}
	for i := range p.due {
		note(p.walk(ctx, s, &p.due[i]))
	}
	note(p.retryReleased(ctx, s))
	return err
}

// held returns how many rows of a sweeper's tables are still due.
func (p *sweepPass) held(sw *sweeper) (rows int) {
	for _, due := range p.due {
		if p.anyHeld && due.table.sweeper == sw {
			h := p.scope.Handle(due.table.number)
			c := h.Open(&due.span, false, 0)
			rows += c.count()
			c.Close()
		}
	}
	return rows
}

// walk goes through one index.
func (p *sweepPass) walk(ctx context.Context, s *Scratch, due *dueRows) (err error) {
	t, h := due.table, p.scope.Handle(due.table.number)
	var rows []string
	for after := ""; err == nil && !p.stopped(); runtime.Gosched() {
		if len(rows) == 0 {
			looked := after != ""
			if rows, after = due.batchAfter(s, &h, after); len(rows) == 0 {
				return t.settle(receipt{looked: looked}, nil)
			}
			pause(beforeExpiring)
		}
		if len(t.referrers) == 0 && h.tx == nil {
			rows, err = nil, p.expireOneByOne(s, t, rows)
		} else {
			err = p.transact(t, func(w *txTable) (err error) {
				rows, err = p.expireTogether(s, w, rows)
				return err
			})
		}
		err = cmp.Or(err, ctx.Err())
	}
	return err
}

func (p *sweepPass) transact(t *Table, fn func(w *txTable) error) error {
	h := p.scope.Handle(t.number)
	p.commit = commitSize{}
	return h.Transact(func(h Handle) error { return fn(h.reading()) })
}

// expireOneByOne deletes each row unless it has changed, and so keeps no other writer waiting. The commit
// that changed a row has planned a sweep for it.
func (p *sweepPass) expireOneByOne(s *Scratch, t *Table, rows []string) error {
	for _, row := range rows {
		key, _ := s.primaryKey(t, row)
		_, err := t.write(s, key, t.primary.hash(key), nil, &expectation{mode: Update, basis: row})
		if err == nil {
			p.noteDeleted(s, t, row)
		} else if !errors.Is(err, errChanged) && !errors.Is(err, errs.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (p *sweepPass) noteDeleted(s *Scratch, t *Table, row string) {
	p.deleted++
	if !p.anyHeld {
		return
	}
	if p.pending == nil {
		p.pending = map[rowName]bool{}
	}
	for target := range t.targetsOf(s, row, false) {
		if !p.pending[target] {
			target.key = strings.Clone(target.key)
			p.pending[target], p.released = true, append(p.released, target)
		}
	}
}

func (p *sweepPass) retryReleased(ctx context.Context, s *Scratch) (err error) {
	for ; err == nil && len(p.released) > 0 && !p.stopped(); runtime.Gosched() {
		err = cmp.Or(ctx.Err(), p.transact(p.released[0].table, func(w *txTable) error { return p.retrySome(s, w.tx) }))
	}
	return err
}

// retrySome takes released rows for as long as the transaction has room.
func (p *sweepPass) retrySome(s *Scratch, tx *Tx) error {
	for range expiryBatch {
		if len(p.released) == 0 || p.commit.full() {
			break
		}
		name := p.released[0]
		p.released = p.released[1:]
		delete(p.pending, name)
		w, err := tx.write(name.table)
		if err != nil {
			return err
		}
		if _, v := w.lookup(s, w.contents.indexes[0], name.key, latestStep); v != nil && p.isDue(s, name.table, v.row()) {
			if _, err := p.expireTogether(s, w, []string{v.row()}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *sweepPass) isDue(s *Scratch, t *Table, row string) bool {
	return slices.ContainsFunc(p.due, func(due dueRows) bool {
		if due.table != t {
			return false
		}
		_, inSpan := t.placeOf(s, &due.span, row)
		return inSpan
	})
}
