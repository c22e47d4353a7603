package api

import (
	"cmp"
	"math/rand/v2"
	"slices"

	wt "github.com/worktable/worktable/runtime"
)

// narrowed applies a random comparison to a field, and returns the same comparison for the model.
func narrowed[R any, K cmp.Ordered](rng *rand.Rand, f field[R, K], pick func() K) (wt.Query[R], func(K) bool) {
	a, b := pick(), pick()
	switch rng.IntN(8) {
	case 0:
		return f.Eq(a), func(k K) bool { return k == a }
	case 1:
		return f.Gt(a), func(k K) bool { return k > a }
	case 2:
		return f.Ge(a), func(k K) bool { return k >= a }
	case 3:
		return f.Lt(a), func(k K) bool { return k < a }
	case 4:
		return f.Le(a), func(k K) bool { return k <= a }
	case 5:
		return f.Between(a, b), func(k K) bool { return a <= k && k <= b }
	case 6:
		return f.Lt(a).Gt(b), func(k K) bool { return b < k && k < a }
	}
	return f, func(K) bool { return true }
}

type number interface {
	int8 | int16 | uint16 | uint32 | float32
}

// matching returns the model's rows that have a key inside, by their least such key and then by ID.
func matching[K number](m *model, keys func(item) []K, inside func(K) bool) (rows []item) {
	least := map[uint32]K{}
	for _, row := range m.rows {
		if keys := slices.DeleteFunc(slices.Clone(keys(row)), func(k K) bool { return !inside(k) }); len(keys) > 0 {
			rows, least[row.ID] = append(rows, row), slices.Min(keys)
		}
	}
	slices.SortFunc(rows, func(a, b item) int {
		return cmp.Or(cmp.Compare(least[a.ID], least[b.ID]), cmp.Compare(a.ID, b.ID))
	})
	return rows
}

func (r *modelRun[R]) span(table reader[R], m *model) (wt.Query[R], []item) {
	switch r.rng.IntN(6) {
	case 0:
		q, inside := narrowed(r.rng, table.ByID(), func() uint32 { return r.id(m) })
		return q, matching(m, func(row item) []uint32 { return []uint32{row.ID} }, inside)
	case 1:
		q, inside := narrowed(r.rng, table.ByCode(), r.code)
		return q, matching(m, func(row item) []uint16 { return []uint16{row.Code} }, func(k uint16) bool { return k != 0 && inside(k) })
	case 2:
		q, inside := narrowed(r.rng, table.BySerials(), r.serial)
		return q, matching(m, func(row item) []uint16 { return row.Serials }, inside)
	case 3:
		q, inside := narrowed(r.rng, table.ByGroup(), r.group)
		return q, matching(m, func(row item) []int8 { return []int8{row.Group} }, inside)
	case 4:
		q, inside := narrowed(r.rng, table.ByTags(), r.tag)
		return q, matching(m, func(row item) []int16 { return row.Tags }, inside)
	}
	group := r.group()
	q, inside := narrowed(r.rng, table.ByGroupScore().Eq(group), r.score)
	rows := matching(m, func(row item) []float32 { return []float32{row.Score} }, inside)
	return q, slices.DeleteFunc(rows, func(row item) bool { return row.Group != group })
}

// query returns a random query and the rows that it must give.
func (r *modelRun[R]) query(table reader[R], m *model) (wt.Query[R], []item) {
	q, rows := r.span(table, m)
	sometimes := func() bool { return r.rng.IntN(4) == 0 }
	if sometimes() {
		other, others := r.query(table, m)
		inOther := func(row item) bool { return slices.ContainsFunc(others, func(o item) bool { return o.ID == row.ID }) }
		switch r.rng.IntN(3) {
		case 0:
			q, rows = q.And(other), slices.DeleteFunc(rows, func(row item) bool { return !inOther(row) })
		case 1:
			q, rows = q.Except(other), slices.DeleteFunc(rows, inOther)
		default:
			q, rows = q.Or(other), append(slices.DeleteFunc(rows, inOther), others...)
			slices.SortFunc(rows, func(a, b item) int { return cmp.Compare(a.ID, b.ID) })
		}
	}
	if sometimes() {
		q = q.Where(func(row R) bool { return r.item(row).Value%3 != 0 })
		rows = slices.DeleteFunc(rows, func(row item) bool { return row.Value%3 == 0 })
	}
	if sometimes() {
		q = q.OrderBy(func(a, b R) int { return r.item(a).Value - r.item(b).Value })
		slices.SortStableFunc(rows, func(a, b item) int { return a.Value - b.Value })
	}
	if r.rng.IntN(2) == 0 {
		q = q.Desc()
		slices.Reverse(rows)
	}
	if sometimes() && len(rows) > 0 {
		i := r.rng.IntN(len(rows))
		q, rows = q.After(r.row(rows[i])), rows[i+1:]
	}
	if sometimes() {
		n := r.rng.IntN(6)
		q, rows = q.Offset(n), rows[min(n, len(rows)):]
	}
	if sometimes() {
		n := r.rng.IntN(12)
		q, rows = q.Limit(n), rows[:min(n, len(rows))]
	}
	if len(rows) == 0 {
		return q, nil
	}
	return q, rows
}
