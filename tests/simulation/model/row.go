// Package model is what the manual says that a database does, written in the plainest way. A State is a
// value, so a copy of it is a view, a savepoint, or what a crash may leave. It shares no code with the product.
package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/worktable/worktable/tests/simulation/declare"
)

// A Value is a number, a text, or both in a map's entry and in a pair. Only a key can be Nil.
type Value struct {
	Nil    bool
	Number int64
	Text   string
}

func (v Value) isZero() bool { return v.Nil || v == Value{} }

// Compare puts nil first.
func (v Value) Compare(w Value) int {
	switch {
	case v.Nil && !w.Nil:
		return -1
	case w.Nil && !v.Nil:
		return 1
	}
	return cmp.Or(cmp.Compare(v.Number, w.Number), strings.Compare(v.Text, w.Text))
}

// In returns the value as a part of an index compares it.
func (v Value) In(part declare.Part) Value {
	if part.Fold {
		v.Text = strings.ToLower(v.Text)
	}
	return v
}

func (v Value) String() string {
	switch {
	case v.Nil:
		return "nil"
	case v.Text == "":
		return fmt.Sprint(v.Number)
	case v.Number == 0:
		return fmt.Sprintf("%q", v.Text)
	}
	return fmt.Sprintf("%q:%d", v.Text, v.Number)
}

// epoch is a little before the clock of testing/synctest starts.
var epoch = time.Date(1999, 12, 31, 23, 59, 0, 0, time.UTC).Unix()

// TimeValue returns a time in whole seconds. The zero time gives the zero value.
func TimeValue(t time.Time) Value {
	if t.IsZero() {
		return Value{}
	}
	return Value{Number: t.Unix() - epoch}
}

// Time is the inverse of TimeValue.
func (v Value) Time() time.Time {
	if v.Number == 0 {
		return time.Time{}
	}
	return time.Unix(epoch+v.Number, 0).UTC()
}

// A Cell is the values of one field: the elements of a slice, the entries of a map in order, or else at most one.
// It is empty just if the field has its zero value.
type Cell []Value

// CellOf returns the cell of a field that holds one value.
func CellOf(form declare.Options, v Value) Cell {
	if v.Nil || v.isZero() && isPlain(form) {
		return nil
	}
	return Cell{v}
}

func isPlain(form declare.Options) bool { return form == 0 || form == declare.OnPath }

// Only returns the value of a plain field.
func (c Cell) Only() Value {
	if len(c) == 0 {
		return Value{}
	}
	return c[0]
}

// A Row has a cell for each column of any release. It never changes.
type Row struct {
	Table *declare.Table
	Cells []Cell

	keys [][]Key // by index, once they are asked for
}

// NewRow returns a row of zeros.
func NewRow(t *declare.Table) *Row { return &Row{Table: t, Cells: make([]Cell, len(t.Columns))} }

// With returns a copy in which one cell differs.
func (r *Row) With(column int, cell Cell) *Row {
	changed := &Row{Table: r.Table, Cells: slices.Clone(r.Cells)}
	changed.Cells[column] = cell
	return changed
}

// WithNumber is With for a plain number.
func (r *Row) WithNumber(column int, n int64) *Row {
	return r.With(column, CellOf(0, Value{Number: n}))
}

// Number returns a plain number.
func (r *Row) Number(column int) int64 { return r.Cells[column].Only().Number }

// Revision returns that of the commit which wrote the row.
func (r *Row) Revision() uint64 { return uint64(r.Number(declare.RevisionColumn)) }

// cellIn returns as much of a cell as a release has fields for.
func (r *Row) cellIn(column int, release declare.Release) (seen Cell) {
	c := &r.Table.Columns[column]
	if !release.In(c.Releases) {
		return nil
	}
	if c.Kind != declare.Pair || release != declare.First {
		return r.Cells[column]
	}
	for _, pair := range r.Cells[column] {
		seen = append(seen, CellOf(c.Form, Value{Text: pair.Text})...)
	}
	return seen
}

// In returns the row as a release reads it.
func (r *Row) In(release declare.Release) *Row {
	seen := NewRow(r.Table)
	for column := range r.Cells {
		seen.Cells[column] = r.cellIn(column, release)
	}
	return seen
}

// Reads reports whether a release reads the row as another. Either may be nil.
func (r *Row) Reads(release declare.Release, as *Row) bool {
	if r == nil || as == nil {
		return r == as
	}
	for column, cell := range as.Cells {
		if !slices.Equal(r.cellIn(column, release), cell) {
			return false
		}
	}
	return true
}

// updated returns the row after a release has written another over it. What that release cannot see stays,
// unless it is inside a slice that has changed.
func (r *Row) updated(release declare.Release, written *Row) *Row {
	next := NewRow(r.Table)
	for column, cell := range written.Cells {
		if slices.Equal(r.cellIn(column, release), cell) {
			cell = r.Cells[column]
		} else if column == declare.JSONColumn && release == declare.First {
			cell = CellOf(0, Value{Text: cell.Only().Text, Number: r.Number(column)})
		}
		next.Cells[column] = cell
	}
	return next
}

func (r *Row) String() string {
	if r == nil {
		return "none"
	}
	var fields []string
	for column, cell := range r.Cells {
		if c := r.Table.Columns[column]; len(cell) > 0 && isPlain(c.Form) {
			fields = append(fields, fmt.Sprint(c.Name, "=", cell[0]))
		} else if len(cell) > 0 {
			fields = append(fields, fmt.Sprint(c.Name, "=", cell))
		}
	}
	return r.Table.Name + "{" + strings.Join(fields, " ") + "}"
}
