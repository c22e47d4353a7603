package simulation

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/model"
)

type random struct{ *rand.Rand }

func (r random) oneIn(n int) bool { return r.IntN(n) == 0 }

// oneOf returns the zero value if there is no choice.
func oneOf[T any](r random, choices ...T) (choice T) {
	if len(choices) == 0 {
		return choice
	}
	return choices[r.IntN(len(choices))]
}

func those[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(each T) bool { return !keep(each) })
}

// anyTable prefers the favourite, and then one that has rows. It returns nil if there is none.
func (w *world) anyTable(tables []*declare.Table) *declare.Table {
	if at := slices.IndexFunc(tables, func(t *declare.Table) bool { return t.Number == w.favourite }); at >= 0 && w.oneIn(3) {
		return tables[at]
	}
	if t := oneOf(w.random, tables...); t == nil || len(w.state.Tables[t.Number].Rows) > 0 {
		return t
	}
	return oneOf(w.random, tables...)
}

// anyValue draws from about so many values.
func (w *world) anyValue(kind declare.Kind, spread int) (v model.Value) {
	switch kind {
	case declare.Text, declare.Secret:
		for n := w.IntN(spread); n > 0; n /= 4 {
			v.Text += oneOf(w.random, "a", "A", "b", "\x00", "é", "É")
		}
	case declare.Time:
		past, soon, far := -w.IntN(6), 1+w.IntN(12), 1000+w.IntN(spread)
		if seconds := oneOf(w.random, past, soon, soon, soon, far, far, far, far, far, far); !w.oneIn(12) {
			v = model.TimeValue(time.Now().Add(time.Duration(seconds) * time.Second))
		}
	case declare.Counter:
		v.Number = w.Int64N(3)
	case declare.Pair:
		v = model.Value{Text: oneOf(w.random, "", "p", "q"), Number: w.Int64N(3)}
	default:
		v.Number = int64(w.IntN(spread) - 2)
	}
	return v
}

// newKey makes one up, with nil only where the index has it as a key.
func (w *world) newKey(x *declare.Index) (key model.Key) {
	spread := 6
	if x.IsUnique() {
		spread = 3 * w.tableRows / len(x.Parts)
	}
	for i, part := range x.Parts {
		if key[i] = w.anyValue(part.Kind, spread); x.KeepsNil(part) && w.oneIn(6) {
			key[i] = model.Value{Nil: true}
		}
	}
	return key
}

// anyStored returns nil if the table is empty.
func (w *world) anyStored(state *model.State, t *declare.Table) *model.Row {
	return oneOf(w.random, state.Tables[t.Number].Rows...)
}

// anyKey mostly returns one that is in the index, perhaps in another spelling.
func (w *world) anyKey(state *model.State, t *declare.Table, x *declare.Index) model.Key {
	row := w.anyStored(state, t)
	if row == nil || len(row.Keys(x)) == 0 || w.oneIn(6) {
		return w.newKey(x)
	}
	return w.respelt(oneOf(w.random, row.Keys(x)...), x)
}

func (w *world) respelt(key model.Key, x *declare.Index) model.Key {
	for i, part := range x.Parts {
		if part.Fold && w.oneIn(2) {
			key[i].Text = strings.ToUpper(key[i].Text)
		}
	}
	return key
}

// keyForRow is a key to write. That of a reference nearly always names a row, or none.
func (w *world) keyForRow(state *model.State, x *declare.Index) model.Key {
	key := w.newKey(x)
	if x.TargetParts == 0 || w.oneIn(30) {
		return key
	}
	target := model.Key{{Nil: true}, {Nil: true}}
	if parent := w.anyStored(state, state.Program.Tables[x.Target]); parent != nil && !w.oneIn(4) {
		target = w.respelt(parent.Key(), x)
	}
	copy(key[:x.TargetParts], target[:])
	return key
}

// setKeys fills in the cells of an index, of a row that is being made. A slice or map takes all of the keys, and any
// other field the first.
func setKeys(row *model.Row, x *declare.Index, keys ...model.Key) {
	for i, part := range x.Parts {
		var cell model.Cell
		for _, key := range keys {
			switch v := key[i]; {
			case part.Form == declare.OnMap && part.Kind == declare.Int:
				entry := model.Value{Text: key[i-1].Text, Number: v.Number}
				if !v.Nil && !slices.ContainsFunc(cell, func(other model.Value) bool { return other.Text == entry.Text }) {
					cell = append(cell, entry)
					slices.SortFunc(cell, model.Value.Compare)
				}
			case part.Form == declare.OnSlice:
				cell = append(cell, model.CellOf(part.Form, v)...)
			default:
				cell = model.CellOf(part.Form, keys[0][i])
			}
		}
		row.Cells[x.Columns[part.Position]] = cell
	}
}

// anyRow makes up a row of the running release, which a write may well refuse.
func (w *world) anyRow(state *model.State, t *declare.Table) *model.Row {
	row := model.NewRow(t)
	for column, c := range t.Columns[:declare.LinesColumn+1] {
		row.Cells[column] = model.CellOf(c.Form, w.anyValue(c.Kind, 9))
	}
	row.Cells[declare.SerialColumn] = w.nextSerial()
	if row.Cells[declare.TitleColumn] = (model.Cell{{Text: "title"}}); w.oneIn(40) {
		row.Cells[declare.TitleColumn] = model.CellOf(0, model.Value{Text: oneOf(w.random, "", declare.BadTitle)})
	}
	if state.Release != declare.First && w.oneIn(100*w.tableRows) {
		row.Cells[declare.CountColumn] = model.Cell{{Number: math.MaxInt16 + 1}}
	}
	for _, x := range t.Indexes {
		if x.Columns[0] != declare.RevisionColumn {
			w.setAnyKeys(state, row, x)
		}
	}
	return row.In(state.Release)
}

func (w *world) setAnyKeys(state *model.State, row *model.Row, x *declare.Index) {
	keys := []model.Key{w.keyForRow(state, x)}
	for x.IsMulti() && len(keys) < 4 && w.oneIn(2) {
		keys = append(keys, w.keyForRow(state, x))
	}
	setKeys(row, x, keys...)
	for _, column := range x.Columns {
		if w.oneIn(8) && x.Number > 0 || x.Options.Has(declare.Auto) && !w.oneIn(3) {
			row.Cells[column] = nil
		}
	}
}

func (w *world) nextSerial() model.Cell {
	w.serial++
	return model.Cell{{Number: w.serial}}
}

// likelyRow tries a few times for a row that fits. It has the key of a stored one for Update, and often for Upsert.
func (w *world) likelyRow(state *model.State, t *declare.Table, mode model.Mode) *model.Row {
	for {
		row := w.anyRow(state, t)
		if mode == model.Update || mode == model.Upsert && w.oneIn(2) {
			setKeys(row, t.Indexes[0], w.anyKey(state, t, t.Indexes[0]))
		}
		if fits := !state.Clashes(row) && (mode != model.Insert || state.Row(t, row.Key()) == nil); fits || w.oneIn(4) {
			return row
		}
	}
}

// validRows returns up to so many rows that one commit could write.
func (w *world) validRows(state model.State, t *declare.Table, mode model.Mode, most int) (rows []*model.Row) {
	for range most {
		next, row := state, w.likelyRow(&state, t, mode)
		if keys, err := next.Put(mode, row); err == nil && !next.IsOrphan(next.Row(t, keys[0])) {
			state, rows = next, append(rows, row)
		}
	}
	return rows
}

// anyEdit returns a change to one field, which is seldom part of the primary key.
func (w *world) anyEdit(state *model.State, t *declare.Table) func(*model.Row) *model.Row {
	column, from, shifts := w.IntN(len(t.Columns)), w.anyRow(state, t), w.oneIn(3)
	if slices.Contains(t.Indexes[0].Columns, column) && !w.oneIn(4) {
		column = declare.CountColumn
	}
	serial := w.nextSerial()
	return func(row *model.Row) *model.Row {
		cell := from.Cells[column]
		if own, c := row.Cells[column], t.Columns[column]; shifts && len(own) == 1 && c.Kind == declare.Int {
			cell = model.CellOf(c.Form, model.Value{Text: own[0].Text, Number: own[0].Number + 1}) // rows take over each other's keys
		}
		return row.With(column, cell).With(declare.SerialColumn, serial)
	}
}
