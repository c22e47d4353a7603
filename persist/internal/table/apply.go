package table

import (
	"math"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/schema"
)

// ApplyUnits returns the ticks of an Apply, apart from those of rebuilding a stale index.
func ApplyUnits(t *format.Table, changes *Changes) int64 {
	return int64(changes.Len()) * int64(1+len(t.Indexes))
}

// Apply returns t with changes, which may be nil, applied. It rewrites only the pages and indexes
// that they change, and stale indexes.
func (w Writer) Apply(t *format.Table, changes *Changes) (*format.Table, error) {
	next, d := t.Clone(), newDiffer(t)
	next.Auto = max(t.Auto, changes.Auto())
	if changes.Len() > 0 {
		if err := w.applyRows(t, next, changes.final(), d); err != nil {
			return nil, named(t, err)
		}
	}
	for i := range t.Indexes {
		err := w.applyIndex(next, i, &d.deltas[i])
		if err == nil {
			err = w.Tick(int64(changes.Len()))
		}
		if err != nil {
			return nil, named(t, err)
		}
		d.deltas[i] = delta{}
	}
	next.Unicode = schema.UnicodeVersion
	return next, nil
}

func (w Writer) applyRows(t, next *format.Table, pending changeList, d *differ) error {
	in, out := w.NewPageReader(), w.NewPageWriter(next)
	defer in.Close()
	defer out.Abandon()

	apply := func(rows []format.Row, changes changeList) error {
		if err := overlay(rows, changes, d, out.Add); err != nil {
			return err
		}
		return w.Tick(int64(len(changes)))
	}
	// A page's fate depends on the gap after it, which ends where the following page starts.
	settle := func(p format.Page, gapEnd uint32) error {
		if err := apply(nil, pending.takeBelow(p.First)); err != nil {
			return err
		}
		inside := pending.takeBelow(p.Last + 1)
		hasNeighbours := out.builder.Rows() > 0 || pending.startsBelow(gapEnd)
		if len(inside) == 0 && (!hasNeighbours || !out.underfull(p)) {
			return out.keep(p)
		}
		rows, err := in.Rows(p, t.Plan)
		if err != nil {
			return err
		}
		return apply(rows, inside)
	}
	var held format.Page
	err := w.EachPage(t, func(p format.Page) (err error) {
		if held.Rows > 0 {
			err = settle(held, p.First)
		}
		held = p
		return err
	})
	if err == nil && held.Rows > 0 {
		err = settle(held, math.MaxUint32)
	}
	if err == nil {
		err = apply(nil, pending)
	}
	if err != nil {
		return err
	}
	return out.Finish()
}

func (w Writer) applyIndex(t *format.Table, index int, d *delta) (err error) {
	switch {
	case t.Indexes[index].Stale:
		return w.BuildIndex(t, index)
	case d.len() == 0:
		return nil
	case t.Schema.Indexes[index].Backend == schema.BTree:
		t.Indexes[index].Files, err = w.applyRuns(t, index, d)
		return err
	}
	tree, err := w.ReadTree(t, index)
	if err == nil {
		err = w.applyDelta(t, index, tree, d)
	}
	if err == nil {
		t.Indexes[index].Files, err = w.writeTree(t, index, tree)
	}
	return err
}
