package simulation

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/driver"
	"github.com/worktable/worktable/tests/simulation/model"
)

// readsAs reports whether a release reads some of the model's rows as others.
func readsAs(release declare.Release, rows, as []*model.Row) bool {
	return slices.EqualFunc(rows, as, func(row, as *model.Row) bool { return row.Reads(release, as) })
}

func (w *world) sameRows(call string, of any, got, want []*model.Row) {
	if !readsAs(w.state.Release, want, got) {
		w.fail("%s of %v gave%s\nwant%s", call, of, lines(got), lines(want))
	}
}

func (w *world) sameSet(call string, of any, got, want []*model.Row) {
	w.sameRows(call, of, slices.SortedFunc(slices.Values(got), model.CompareRows), slices.SortedFunc(slices.Values(want), model.CompareRows))
}

func (w *world) sameRow(call string, of any, got, want *model.Row) {
	w.sameRows(call, of, []*model.Row{got}, []*model.Row{want})
}

func lines[T any](items []T) (text string) {
	for _, item := range items {
		text += fmt.Sprintf("\n\t%v", item)
	}
	return cmp.Or(text, " nothing")
}

func (w *world) same(call string, of, got, want any) {
	if !reflect.DeepEqual(got, want) {
		w.fail("%s of %v gave %v, want %v", call, of, got, want)
	}
}

// checkTable compares all of a table's rows, and what some indexes make of them.
func (w *world) checkTable(in session, t *declare.Table, indexes ...*declare.Index) {
	table, want := in.Table(t), &in.state.Tables[t.Number]
	w.sameRows("All", t.Name, in.Query(&model.Query{Table: t, Source: "All"}).Collect(), want.Rows)
	w.same("Len", t.Name, table.Len(), len(want.Rows))
	if in.direct && w.state.Release.In(t.Revised) {
		w.same("Revision", t.Name, table.Revision(), want.Revision)
	}
	for _, x := range indexes {
		if q := (&model.Query{Table: t, Source: "By", Index: x}); x.Number > 0 && !x.Options.Has(declare.Hash) {
			w.sameRows("Collect", q, in.Query(q).Collect(), in.state.Rows(q))
		}
		if x.IsUnique() {
			w.checkGet(in, t, x)
		}
	}
}

func (w *world) checkEverything(in session) {
	for _, t := range in.tables {
		w.checkTable(in, t, in.state.Indexes(t)...)
	}
}

func (w *world) checkGet(in session, t *declare.Table, x *declare.Index) {
	key := w.anyKey(in.state, t, x)
	w.sameRow("GetBy"+t.IndexName(x), key, in.Table(t).Get(x, key), append(in.state.Holders(t, x, key), nil)[0])
}

// read makes one read of any kind.
func (w *world) read(in session) {
	t := w.anyTable(in.tables)
	switch w.IntN(10) {
	case 0:
		w.checkTable(in, t, oneOf(w.random, in.state.Indexes(t)...))
	case 1:
		w.getMany(in, t)
	case 2:
		w.countByValue(in, t)
	case 3:
		w.page(in, t)
	default:
		w.query(in, w.anyQuery(in, t))
	}
}

func (w *world) getMany(in session, t *declare.Table) {
	var keys []model.Key
	var want []*model.Row
	for range w.IntN(w.tableRows) {
		key := w.anyKey(in.state, t, t.Indexes[0])
		keys, want = append(keys, key), append(want, in.state.Holders(t, t.Indexes[0], key)...)
	}
	w.sameRows("GetMany", keys, in.Table(t).GetMany(keys), want)
}

func (w *world) query(in session, q *model.Query) {
	query, want := in.Query(q), in.state.Rows(q)
	w.countIf(len(want) > 0, "query with rows: "+q.Source)
	w.sameRows("Collect", q, query.Collect(), want)
	w.same("Count", q, query.Count(), len(want))
	w.sameRow("First", q, query.First(), append(want, nil)[0])
	if w.oneIn(3) {
		w.sameSet("Unordered", q, query.Unordered().Collect(), want)
	}
}

func (w *world) countByValue(in session, t *declare.Table) {
	x := oneOf(w.random, in.state.Indexes(t)...)
	q, part := w.indexQuery(in.state, t, x), 0
	for _, n := range q.Narrowings {
		if n.Method == "Eq" || n.Method == "In" {
			part++
		}
	}
	if part == len(x.Parts) {
		return
	}
	var filters []*model.Query
	var given []driver.Query
	for range w.IntN(3) {
		filter := w.anyOperand(in, t, 1)
		filters, given = append(filters, filter), append(given, in.Query(filter))
	}
	got := in.Query(q).Counts(given)
	for i := range got {
		got[i].Value = got[i].Value.In(x.Parts[part])
	}
	w.countIf(len(got) > 0, "query with rows: Counts")
	w.same("Counts", []any{q, filters}, got, in.state.Counts(q, part, filters))
}

func (w *world) page(in session, t *declare.Table) {
	q := w.anyQuery(in, t)
	q.Sort, q.Offset, q.Limit = oneOf(w.random, "", "", "SortBy"), 0, 0
	query, want, size := in.Query(q), in.state.Rows(q), 1+w.IntN(w.tableRows/2)
	for token := ""; ; {
		rows, next, err := query.Page(token, size)
		w.must(err, "Page")
		w.sameRows("Page", q, rows, want[:min(size, len(want))])
		w.same("the last Page", q, next == "", len(want) <= size)
		if next == "" {
			return
		}
		w.count("query with rows: a further Page")
		token, want = next, want[size:]
	}
}
