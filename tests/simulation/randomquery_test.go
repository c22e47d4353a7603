package simulation

import (
	"slices"

	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/model"
)

// anyQuery may be sorted, turned around, or start in the middle.
func (w *world) anyQuery(in session, t *declare.Table) *model.Query {
	q := w.anyOperand(in, t, 2)
	q.Desc, q.Offset = w.oneIn(3), oneOf(w.random, 0, 0, 0, 0, 0, 0, 1, 3)
	q.Sort = oneOf(w.random, "", "", "", "", "", "", "OrderBy", "SortBy")
	row, order := w.anyStored(in.state, t), q.Order()
	if w.oneIn(5) && row != nil && !order.IsMulti() && len(row.Keys(order)) > 0 {
		q.After = row.In(in.state.Release)
	}
	return q
}

// anySet has no order or limit of its own, as Replace needs.
func (w *world) anySet(in session, t *declare.Table) *model.Query {
	q := w.anyOperand(in, t, 2)
	q.Limit = 0
	return q
}

// anyWatchable stays within one table too.
func (w *world) anyWatchable(t *declare.Table) *model.Query {
	return w.anySet(session{state: &w.state, tables: []*declare.Table{t}}, t)
}

// anyOperand may have Where and Limit.
func (w *world) anyOperand(in session, t *declare.Table, depth int) (q *model.Query) {
	switch choice := w.IntN(10); {
	case depth > 0 && choice < 3:
		q = &model.Query{Table: t, Source: oneOf(w.random, "And", "And", "Or", "Except")}
		for range 2 + w.IntN(4)/3 {
			q.Operands = append(q.Operands, w.anyOperand(in, t, depth-1))
		}
	case depth > 0 && choice < 5:
		q = w.joinQuery(in, t, depth-1)
	case choice == 9:
		q = &model.Query{Table: t, Source: "All"}
	}
	if q == nil {
		q = w.indexQuery(in.state, t, oneOf(w.random, in.state.Indexes(t)...))
	}
	if w.oneIn(5) {
		q.Where = 2 + w.Int64N(3)
	}
	if w.oneIn(5) {
		q.Limit = 1 + w.IntN(w.tableRows/2)
	}
	return q
}

// joinQuery follows a reference from a table or to it. It returns nil if there is none.
func (w *world) joinQuery(in session, t *declare.Table, depth int) *model.Query {
	type join struct {
		source string
		index  *declare.Index
		other  *declare.Table
	}
	var joins []join
	for _, child := range in.tables {
		for _, x := range child.Indexes {
			parent := in.state.Program.Tables[x.Target]
			if !in.state.Release.In(x.Refers) || !slices.Contains(in.tables, parent) {
				continue
			}
			if child == t {
				joins = append(joins, join{"Of", x, parent})
			}
			if parent == t {
				joins = append(joins, join{"Targets", x, child})
			}
		}
	}
	if len(joins) == 0 {
		return nil
	}
	j := oneOf(w.random, joins...)
	return &model.Query{Table: t, Source: j.source, Index: j.index, Operands: []*model.Query{w.anyOperand(in, j.other, depth)}}
}

// indexQuery settles some parts of an index, and may bound the next.
func (w *world) indexQuery(state *model.State, t *declare.Table, x *declare.Index) *model.Query {
	q := &model.Query{Table: t, Source: "By", Index: x}
	key, settled := w.anyKey(state, t, x), w.IntN(2*len(x.Parts)+1)/2
	if x.Options.Has(declare.Hash) {
		settled = len(x.Parts)
	}
	narrow := func(method string, part, others int) {
		values := []model.Value{key[part]}
		for range others {
			values = append(values, w.anyKey(state, t, x)[part])
		}
		q.Narrowings = append(q.Narrowings, model.Narrowing{Method: method, Part: part, Values: values})
	}
	for part := range settled {
		if w.oneIn(2) {
			narrow("In", part, w.IntN(5))
		} else {
			narrow("Eq", part, 0)
		}
	}
	for settled < len(x.Parts) && w.IntN(3) > len(q.Narrowings) {
		switch method := oneOf(w.random, "Gt", "Ge", "Lt", "Le", "Between", "Prefix"); {
		case method == "Between":
			narrow(method, settled, 1)
		case method != "Prefix":
			narrow(method, settled, 0)
		case x.Parts[settled].Kind == declare.Text && !key[settled].Nil:
			letters := []rune(key[settled].Text)
			key[settled].Text = string(letters[:w.IntN(len(letters)+1)])
			narrow(method, settled, 0)
		}
		key[settled] = w.anyKey(state, t, x)[settled]
	}
	return q
}
