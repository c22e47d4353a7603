package table

import (
	"errors"
	"math"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
)

// An index of up to smallIndex entries gets its new base along with the rows, which saves writing the
// changes first.
const smallIndex = 1 << 16

// A Step bounds one call of Apply.
type Step struct {
	Bytes int64 // about the most to write; some change is applied however little this is
	Share int64 // as in RebaseIsDue
}

// ApplyUnits returns the ticks of applying all the changes.
func ApplyUnits(changes *Changes) int64 { return int64(changes.Len()) }

// Apply takes changes off the front of their list, as many as make a step, and returns t with those
// applied and about how many bytes that took. It rewrites only the pages that they change, and adds to
// the indexes only the keys that they move. After an error the list is of no use.
//
// A change says what a link holds, not what to do to it, so applying one again does nothing.
func (w Writer) Apply(t *format.Table, changes *Changes, step Step) (next *format.Table, bytes int64, err error) {
	next = t.Clone()
	next.Auto, next.Unicode = max(t.Auto, changes.Auto()), keyplan.UnicodeVersion
	a := &applier{Writer: w, table: t, pending: changes.final(), differ: newDiffer(t), limit: step.Bytes}
	if len(a.pending) > 0 {
		if bytes, err = a.applyRows(next); err != nil {
			return nil, 0, named(t, err)
		}
	}
	changes.list = a.pending
	next.Partial = changes.cut || len(a.pending) > 0
	for i := range next.Indexes {
		if next.Indexes[i], err = w.applyDelta(w.index(next, i), &a.differ.deltas[i], step.Share); err != nil {
			return nil, 0, named(t, err)
		}
		a.differ.deltas[i] = delta{}
	}
	return next, bytes, nil
}

func (w Writer) applyDelta(x storedIndex, d *delta, share int64) (format.Index, error) {
	base, changes := x.Entries()
	changes += int64(d.count)
	switch {
	case x.table.Rows == 0:
		return format.Index{}, nil
	case x.Stale:
		return format.Index{Stale: true}, nil
	case d.count == 0:
		return x.Index, nil
	case !x.table.Partial && changes*share > base && base+changes <= smallIndex:
		return w.rebase(x, d)
	}
	return w.appendChanges(x, d)
}

// An applier rewrites the pages of one step.
type applier struct {
	Writer
	table   *format.Table
	pending changeList
	differ  *differ
	limit   int64
	in      *format.PageReader
	out     *PageWriter
}

func (a *applier) bytes() int64 { return a.out.written + a.differ.bytes() }

// isDone reports whether the step is large enough. It then stays so, and all later pages are kept.
func (a *applier) isDone() bool { return a.bytes() >= max(a.limit, 1) }

func (a *applier) applyRows(next *format.Table) (int64, error) {
	a.in, a.out = a.NewPageReader(), a.NewPageWriter(next)
	defer a.in.Close()
	defer a.out.Abandon()

	// A page's fate depends on the gap after it, which ends where the following page starts.
	var held format.Page
	err := a.EachPage(a.table, func(p format.Page) (err error) {
		if held.Rows > 0 {
			err = a.settle(held, p.First)
		}
		held = p
		return err
	})
	if err == nil && held.Rows > 0 {
		err = a.settle(held, math.MaxUint32)
	}
	if err == nil {
		err = a.addNew(math.MaxUint32)
	}
	if err != nil {
		return 0, err
	}
	err = a.out.Finish()
	return a.bytes(), err
}

// settle keeps or rewrites a page, after the new rows before it.
func (a *applier) settle(p format.Page, gapEnd uint32) error {
	if err := a.addNew(p.First); err != nil {
		return err
	}
	hasNeighbours := a.out.builder.Rows() > 0
	if !hasNeighbours && !a.pending.startsBelow(gapEnd) || a.isDone() {
		return a.out.keep(p)
	}
	inside := a.pending.takeBelow(p.Last + 1)
	joins := (hasNeighbours || a.pending.startsBelow(gapEnd)) && a.out.underfull(p)
	if len(inside) == 0 && !joins {
		return a.out.keep(p)
	}
	rows, err := a.in.Rows(p, a.table.Plan)
	if err != nil {
		return err
	}
	if !joins && !alters(inside, rows) {
		return errors.Join(a.out.keep(p), a.Tick(int64(len(inside))))
	}
	a.out.drop(p)
	return a.apply(rows, inside)
}

// addNew applies the changes below a link, none of which has a stored row.
func (a *applier) addNew(end uint32) error {
	for a.pending.startsBelow(end) && !a.isDone() {
		n := a.pending.countBelow(end, a.out.w.PageRows)
		if err := a.apply(nil, a.pending[:n]); err != nil {
			return err
		}
		a.pending = a.pending[n:]
	}
	return nil
}

func (a *applier) apply(rows []format.Row, changes changeList) error {
	if err := overlay(rows, changes, a.differ, a.out.Add); err != nil {
		return err
	}
	return a.Tick(int64(len(changes)))
}

// alters reports whether changes make a difference to a page's rows. They make none where a checkpoint
// that was cut short has been already.
func alters(changes changeList, rows []format.Row) bool {
	return slices.ContainsFunc(changes, func(c change) bool {
		for len(rows) > 0 && rows[0].Link < c.link {
			rows = rows[1:]
		}
		if len(rows) == 0 || rows[0].Link != c.link {
			return !c.removed
		}
		return c.removed || c.row != rows[0].Data
	})
}
