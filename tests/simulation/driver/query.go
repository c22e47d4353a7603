package driver

import (
	"cmp"
	"context"
	"iter"
	"reflect"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/model"
)

// A Query is a wt.Query, and has its methods.
type Query struct {
	*rowCodec
	value reflect.Value
}

// Query makes the calls that a query of the model lists.
func (s Scope) Query(q *model.Query) Query {
	query := Query{s.release.codecs[q.Table.Number], s.source(q)}
	for _, n := range q.Narrowings {
		query.narrow(n)
	}
	query.shape(q)
	return query
}

func (s Scope) source(q *model.Query) reflect.Value {
	var operands []any
	for _, operand := range q.Operands {
		operands = append(operands, s.Query(operand).value)
	}
	step := func(of *model.Query) reflect.Value {
		return call(s.Table(of.Table).value, "By"+of.Table.IndexName(q.Index))[0]
	}
	switch q.Source {
	case "All":
		return call(s.Table(q.Table).value, "All")[0]
	case "By":
		return step(q)
	case "Of":
		return call(step(q), "Of", operands...)[0]
	case "Targets":
		return call(step(q.Operands[0]), "Targets", operands...)[0]
	}
	return call(operands[0].(reflect.Value), q.Source, operands[1:]...)[0]
}

func (q *Query) chain(method string, args ...any) { q.value = call(q.value, method, args...)[0] }

func (q *Query) narrow(n model.Narrowing) {
	lookup, args := parameter(q.value, "Eq", 0), make([]any, len(n.Values))
	for i, v := range n.Values {
		args[i] = valueAs(lookup, v)
	}
	q.chain(n.Method, args...)
}

// shape makes its calls in another order than that in which they apply.
func (q *Query) shape(from *model.Query) {
	codec := q.rowCodec
	sortKey := func(row reflect.Value) int64 { return model.SortKey(codec.decode(row)) }
	if from.Limit > 0 {
		q.chain("Limit", from.Limit)
	}
	if from.Desc {
		q.chain("Desc")
	}
	if from.Offset > 0 {
		q.chain("Offset", from.Offset)
	}
	if from.After != nil {
		q.chain("After", q.encode(from.After))
	}
	switch from.Sort {
	case "OrderBy":
		q.chainFunc("OrderBy", func(rows []reflect.Value) any { return cmp.Compare(sortKey(rows[0]), sortKey(rows[1])) })
	case "SortBy":
		q.value = reflect.ValueOf(q.sortBy(q.value.Interface(), sortKey))
	}
	if from.Where > 0 {
		q.chainFunc("Where", func(rows []reflect.Value) any { return from.Passes(codec.decode(rows[0])) })
	}
}

func (q *Query) chainFunc(method string, fn func(args []reflect.Value) any) {
	q.chain(method, reflect.MakeFunc(parameter(q.value, method, 0), func(args []reflect.Value) []reflect.Value {
		return []reflect.Value{reflect.ValueOf(fn(args))}
	}))
}

func (q Query) Unordered() Query {
	q.chain("Unordered")
	return q
}

func (q Query) Collect() []*model.Row { return q.decodeAll(call(q.value, "Collect")[0]) }
func (q Query) First() *model.Row     { return q.decodeFound(call(q.value, "First")) }
func (q Query) Count() int            { return int(call(q.value, "Count")[0].Int()) }

func (q Query) Rows() iter.Seq[*model.Row] {
	return func(yield func(*model.Row) bool) {
		for row := range call(q.value, "Rows")[0].Seq() {
			if !yield(q.decode(row)) {
				return
			}
		}
	}
}

func (q Query) Page(token string, n int) (rows []*model.Row, next string, err error) {
	results := call(q.value, "Page", token, n)
	return q.decodeAll(results[0]), results[1].String(), errorOf(results)
}

// Counts needs a query that is a step.
func (q Query) Counts(filters []Query) (counts []model.Count) {
	var args []any
	for _, filter := range filters {
		args = append(args, filter.value)
	}
	for value, rows := range call(q.value, "Counts", args...)[0].Seq2() {
		counts = append(counts, model.Count{Value: get(value), Rows: int(rows.Int())})
	}
	return counts
}

// A Cursor is a wt.Cursor.
type Cursor struct {
	*rowCodec
	value reflect.Value
}

func (q Query) Cursor() Cursor    { return Cursor{q.rowCodec, call(q.value, "Cursor")[0]} }
func (c Cursor) Next() *model.Row { return c.decodeFound(call(c.value, "Next")) }
func (c Cursor) Close()           { call(c.value, "Close") }

func (q Query) Delete() (int, error) {
	results := call(q.value, "Delete")
	return int(results[0].Int()), errorOf(results)
}

func (q Query) Modify(change func(*model.Row) (*model.Row, error)) (int, error) {
	results := call(q.value, "Modify", q.changer(parameter(q.value, "Modify", 0), change))
	return int(results[0].Int()), errorOf(results)
}

func (q Query) Replace(rows []*model.Row) (wt.Replaced, error) {
	results := call(q.value, "Replace", reflect.MakeFunc(parameter(q.value, "Replace", 0), func(yield []reflect.Value) []reflect.Value {
		for i := 0; i < len(rows) && yield[0].Call([]reflect.Value{q.encode(rows[i])})[0].Bool(); i++ {
		}
		return nil
	}))
	return results[0].Interface().(wt.Replaced), errorOf(results)
}

func (q Query) Watch(ctx context.Context) iter.Seq2[Change, error] {
	return q.decodeChanges(call(q.value, "Watch", ctx)[0])
}

func (q Query) WatchFrom(ctx context.Context, revision uint64) iter.Seq2[Change, error] {
	return q.decodeChanges(call(q.value, "WatchFrom", ctx, revision)[0])
}
