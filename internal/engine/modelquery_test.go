package engine

import (
	"cmp"
	"fmt"
	"github.com/worktable/worktable/persist/keyplan"
	"maps"
	"math/rand/v2"
	"slices"
)

// A modelQuery can be run by the engine, or by looking at every row.
type modelQuery struct {
	table, index  int
	steps         []modelStep // the last may be an Eq
	in            []keyplan.Arg
	desc, oddOnly bool
}

type modelStep struct {
	relation keyplan.Relation
	value    keyplan.Arg
}

func compareArgs(a, b keyplan.Arg) int {
	return cmp.Or(cmp.Compare(a.Word, b.Word), cmp.Compare(a.Text, b.Text))
}

func (it item) values(index int) (values []keyplan.Arg) {
	switch index {
	case byID:
		return []keyplan.Arg{word(it.ID)}
	case byName:
		return []keyplan.Arg{{Text: it.Name}}
	case byGroup:
		return []keyplan.Arg{word(it.Group)}
	}
	for _, tag := range it.Tags {
		values = append(values, word(uint64(tag)))
	}
	slices.SortFunc(values, compareArgs)
	return slices.Compact(values)
}

func randomQuery(rng *rand.Rand, table int, randomItem func() item) modelQuery {
	m := modelQuery{table: table, index: rng.IntN(4), desc: rng.IntN(2) == 0, oddOnly: rng.IntN(8) == 0}
	value := func() keyplan.Arg {
		for {
			if values := randomItem().values(m.index); len(values) > 0 {
				return values[rng.IntN(len(values))]
			}
		}
	}
	switch rng.IntN(4) {
	case 0:
		m.steps = []modelStep{{keyplan.Eq, value()}}
	case 1:
		for range 1 + rng.IntN(5) {
			m.in = append(m.in, value())
		}
	default:
		for range rng.IntN(3) {
			m.steps = append(m.steps, modelStep{keyplan.Gt + keyplan.Relation(rng.IntN(4)), value()})
		}
	}
	return m
}

func (m modelQuery) String() string {
	return fmt.Sprintf("table %d, index %d, steps %v, in %v, desc %v, odd %v", m.table, m.index, m.steps, m.in, m.desc, m.oddOnly)
}

func (m modelQuery) on(s Scope) Query {
	q := itemsOf(s, m.table).By(m.index)
	for _, step := range m.steps {
		q.Narrow(step.relation, step.value)
	}
	if m.in != nil {
		q.In(len(m.in), func(i int) keyplan.Arg { return m.in[i] })
	}
	if m.oddOnly {
		q.Where(func(row any) bool { return row.(*item).Note%2 == 1 })
	}
	if m.desc {
		q.Desc()
	}
	return q
}

// matching returns the row's values that the query takes, in ascending order.
func (m modelQuery) matching(it item) []keyplan.Arg {
	return slices.DeleteFunc(it.values(m.index), func(value keyplan.Arg) bool {
		for _, step := range m.steps {
			order := compareArgs(value, step.value)
			holds := [...]bool{keyplan.Eq: order == 0, keyplan.Gt: order > 0, keyplan.Ge: order >= 0, keyplan.Lt: order < 0, keyplan.Le: order <= 0}
			if !holds[step.relation] {
				return true
			}
		}
		return m.in != nil && !slices.Contains(m.in, value)
	})
}

func (m modelQuery) rows(state modelState) (rows []string) {
	type placed struct {
		value keyplan.Arg
		item
	}
	var found []placed
	for _, it := range state.tables[m.table] {
		if values := m.matching(it); len(values) > 0 && (!m.oddOnly || it.Note%2 == 1) {
			found = append(found, placed{values[0], it})
		}
	}
	slices.SortFunc(found, func(a, b placed) int { return cmp.Or(compareArgs(a.value, b.value), cmp.Compare(a.ID, b.ID)) })
	for _, p := range found {
		rows = append(rows, p.encode())
	}
	if m.desc {
		slices.Reverse(rows)
	}
	return rows
}

// canCount reports whether the query is one that Counts is offered on.
func (m modelQuery) canCount() bool {
	return m.in == nil && !m.oddOnly && !m.desc && (len(m.steps) == 0 || m.steps[0].relation != keyplan.Eq)
}

func (m modelQuery) counts(state modelState) (lines []string) {
	counts := map[keyplan.Arg]int{}
	for _, it := range state.tables[m.table] {
		for _, value := range m.matching(it) {
			counts[value]++
		}
	}
	for _, value := range slices.SortedFunc(maps.Keys(counts), compareArgs) {
		lines = append(lines, countLine(value, counts[value]))
	}
	return lines
}

func countLine(value keyplan.Arg, rows int) string {
	return fmt.Sprintf("%d %q: %d", value.Word, value.Text, rows)
}
