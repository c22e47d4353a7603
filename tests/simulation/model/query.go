package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/tests/simulation/declare"
)

// A Query is a chain of calls. The strings in it are the names of their methods.
type Query struct {
	Table *declare.Table
	// Source is "All", or "By" with Index and Narrowings, or "Of" or "Targets" with Index and one operand, or "And",
	// "Or" or "Except" with several, of which the first is the receiver.
	Source     string
	Index      *declare.Index
	Narrowings []Narrowing
	Operands   []*Query

	Where         int64  // if above 0, it leaves out the rows whose serial number is a multiple
	Sort          string // "OrderBy" or "SortBy", by SortKey
	Desc          bool
	After         *Row
	Offset, Limit int // a limit of 0 is none
}

// A Narrowing is a call on a step of an index.
type Narrowing struct {
	Method string
	Part   int
	Values []Value
}

// Passes is the query's Where.
func (q *Query) Passes(row *Row) bool {
	return q.Where == 0 || row.Number(declare.SerialColumn)%q.Where != 0
}

// SortKey has many ties.
func SortKey(row *Row) int64 { return row.Number(declare.SerialColumn) % 4 }

func (n Narrowing) holds(x *declare.Index, key *Key) bool {
	v, part := key[n.Part], x.Parts[n.Part]
	order := func(i int) int { return v.Compare(n.Values[i].In(part)) }
	switch n.Method {
	case "Gt":
		return order(0) > 0
	case "Ge":
		return order(0) >= 0
	case "Lt":
		return order(0) < 0
	case "Le":
		return order(0) <= 0
	case "Between":
		return order(0) >= 0 && order(1) <= 0
	case "Prefix":
		return !v.Nil && strings.HasPrefix(v.Text, n.Values[0].In(part).Text)
	}
	return slices.ContainsFunc(n.Values, func(w Value) bool { return v == w.In(part) })
}

func (q *Query) inRange(key *Key) bool {
	return !slices.ContainsFunc(q.Narrowings, func(n Narrowing) bool { return !n.holds(q.Index, key) })
}

// A placed is a row with its key in the index that orders a query.
type placed struct {
	row *Row
	key *Key
}

// Order returns the index that orders the query.
func (q *Query) Order() *declare.Index {
	switch q.Source {
	case "By", "Of":
		return q.Index
	case "And", "Except":
		return q.Operands[0].Order()
	}
	return q.Table.Indexes[0]
}

func (q *Query) compare(a, b placed) (order int) {
	if q.Sort != "" {
		order = cmp.Compare(SortKey(a.row), SortKey(b.row))
	}
	order = cmp.Or(order, compareKeys(q.Order(), a.key, b.key), CompareRows(a.row, b.row))
	if q.Desc {
		return -order
	}
	return order
}

// Rows runs a query.
func (s *State) Rows(q *Query) (rows []*Row) {
	for _, p := range s.run(q) {
		rows = append(rows, p.row)
	}
	return rows
}

func (s *State) run(q *Query) []placed {
	rows := slices.DeleteFunc(s.source(q), func(p placed) bool {
		return !q.Passes(p.row) || q.After != nil && q.compare(p, placed{q.After, &q.After.Keys(q.Order())[0]}) <= 0
	})
	slices.SortFunc(rows, q.compare)
	rows = rows[min(q.Offset, len(rows)):]
	if q.Limit > 0 {
		rows = rows[:min(q.Limit, len(rows))]
	}
	return rows
}

// source returns the rows before any shaping, each at its first key that matches.
func (s *State) source(q *Query) (found []placed) {
	var operands [][]*Row
	for _, operand := range q.Operands {
		operands = append(operands, s.Rows(operand))
	}
	inOperand := func(row *Row) func([]*Row) bool { return func(rows []*Row) bool { return slices.Contains(rows, row) } }
	matches := func(_ *Row, key *Key) bool { return q.inRange(key) }
	switch q.Source {
	case "And":
		return slices.DeleteFunc(s.run(q.Operands[0]), func(p placed) bool {
			return slices.ContainsFunc(operands, func(rows []*Row) bool { return !slices.Contains(rows, p.row) })
		})
	case "Except":
		return slices.DeleteFunc(s.run(q.Operands[0]), func(p placed) bool { return slices.ContainsFunc(operands[1:], inOperand(p.row)) })
	case "Or":
		matches = func(row *Row, _ *Key) bool { return slices.ContainsFunc(operands, inOperand(row)) }
	case "Of":
		matches = func(row *Row, _ *Key) bool {
			return slices.ContainsFunc(operands[0], func(parent *Row) bool { return row.refersTo(q.Index, parent) })
		}
	case "Targets":
		matches = func(row *Row, _ *Key) bool {
			return slices.ContainsFunc(operands[0], func(child *Row) bool { return child.refersTo(q.Index, row) })
		}
	}
	for _, row := range s.Tables[q.Table.Number].Rows {
		keys := row.Keys(q.Order())
		for i := range keys {
			if matches(row, &keys[i]) {
				found = append(found, placed{row, &keys[i]})
				break
			}
		}
	}
	return found
}

// Matches reports whether a row would be in a query if it were the only one of its table.
func (s State) Matches(q *Query, row *Row) bool {
	s.Tables[q.Table.Number].Rows = []*Row{row}
	return len(s.run(q)) > 0
}

// A Count is how many rows have a value.
type Count struct {
	Value Value
	Rows  int
}

// Counts counts, by one part of a query's index, its rows that are in all of some filters.
func (s *State) Counts(q *Query, part int, filters []*Query) (counts []Count) {
	var values []Value
	for _, row := range s.Rows(&Query{Table: q.Table, Source: "And", Operands: append([]*Query{q}, filters...)}) {
		var own []Value
		for _, key := range row.Keys(q.Index) {
			if q.inRange(&key) && !slices.Contains(own, key[part]) {
				own = append(own, key[part])
			}
		}
		values = append(values, own...)
	}
	slices.SortFunc(values, Value.Compare)
	if q.Index.Parts[part].Desc {
		slices.Reverse(values)
	}
	for _, v := range values {
		if len(counts) == 0 || counts[len(counts)-1].Value != v {
			counts = append(counts, Count{Value: v})
		}
		counts[len(counts)-1].Rows++
	}
	return counts
}

// String returns about what a program would write.
func (q *Query) String() string {
	var text string
	switch q.Source {
	case "All":
		text = q.Table.Name + ".All()"
	case "By":
		text = q.Table.Name + ".By" + q.Table.IndexName(q.Index) + "()"
	case "Of":
		text = fmt.Sprintf("%s.By%s().Of(%v)", q.Table.Name, q.Table.IndexName(q.Index), q.Operands[0])
	case "Targets":
		children := q.Operands[0]
		text = fmt.Sprintf("%s.By%s().Targets(%v)", children.Table.Name, children.Table.IndexName(q.Index), children)
	default:
		text = fmt.Sprintf("%v.%s(%v)", q.Operands[0], q.Source, q.Operands[1:])
	}
	call := func(made bool, method string, argument any) {
		if made {
			text += fmt.Sprintf(".%s(%v)", method, argument)
		}
	}
	for _, n := range q.Narrowings {
		call(true, n.Method, n.Values)
	}
	call(q.Where > 0, "Where", q.Where)
	call(q.Sort != "", q.Sort, "")
	call(q.Desc, "Desc", "")
	call(q.After != nil, "After", q.After)
	call(q.Offset > 0, "Offset", q.Offset)
	call(q.Limit > 0, "Limit", q.Limit)
	return text
}
