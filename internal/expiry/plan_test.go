package expiry

import (
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

type testRow struct {
	due           bool
	owners, holds []int
}

// testTables is one table, whose keys are numbers.
type testTables map[int]testRow

func rowOf(n int) Row { return Row{ID{Key: strconv.Itoa(n)}, "row"} }

func numberOf(row Row) int {
	n, _ := strconv.Atoi(row.Key)
	return n
}

func (m testTables) keys() []int { return slices.Sorted(maps.Keys(m)) }

func (m testTables) Referrers(row Row, cascade bool) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, n := range m.keys() {
			targets := m[n].holds
			if cascade {
				targets = m[n].owners
			}
			if slices.Contains(targets, numberOf(row)) && !yield(rowOf(n)) {
				return
			}
		}
	}
}

func (m testTables) Owners(row Row) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, n := range m[numberOf(row)].owners {
			if !yield(rowOf(n)) {
				return
			}
		}
	}
}

func (m testTables) Due(row Row) bool { return m[numberOf(row)].due }

func (m testTables) Logged(Row) int64 { return 1 }

// without returns what is left once some rows are deleted, and whether all its references are whole.
func (m testTables) without(rows []int) (left testTables, whole bool) {
	left = maps.Clone(m)
	for ; len(rows) > 0; rows = rows[1:] {
		delete(left, rows[0])
		for n, row := range left {
			if slices.Contains(row.owners, rows[0]) {
				rows = append(slices.Clip(rows), n)
			}
		}
	}
	for _, row := range left {
		for _, n := range row.holds {
			if _, there := left[n]; !there {
				return left, false
			}
		}
	}
	return left, true
}

// deletable tries every set of due rows.
func (m testTables) deletable() map[int]bool {
	due := slices.DeleteFunc(m.keys(), func(n int) bool { return !m[n].due })
	found := map[int]bool{}
	for set := range 1 << len(due) {
		var rows []int
		for i, n := range due {
			if set>>i&1 != 0 {
				rows = append(rows, n)
			}
		}
		if _, whole := m.without(rows); whole {
			for _, n := range rows {
				found[n] = true
			}
		}
	}
	return found
}

const testRows = 8

func randomRow(rng *rand.Rand) testRow {
	some := func(most int) (rows []int) {
		for range rng.IntN(most + 1) {
			rows = append(rows, rng.IntN(testRows))
		}
		return rows
	}
	return testRow{rng.IntN(2) == 0, some(2), some(1)}
}

// planAll returns, for each due row that can go, the due rows that go first or with it. It checks every step.
func planAll(t *testing.T, m testTables, holds *Holds, mostLogged int64) map[int][]int {
	plan, left, planned := NewPlan(m, holds, mostLogged), m, map[int][]int{}
	for _, n := range m.keys() {
		if !m[n].due || !plan.CanGo(rowOf(n)) {
			continue
		}
		var all []int
		for step := range plan.Steps(rowOf(n)) {
			if step.TooLarge {
				continue
			}
			var rows []int
			for _, row := range step.Due {
				rows = append(rows, numberOf(row))
			}
			after, whole := left.without(rows)
			if !whole || len(left)-len(after) != step.Rows || step.Logged > mostLogged {
				t.Fatalf("in %v, the step %+v leaves %v", left, step, after)
			}
			left, all = after, append(all, rows...)
		}
		if _, there := left[n]; !there {
			planned[n] = slices.Sorted(slices.Values(all))
		} else if !holds.has(rowOf(n).ID) {
			t.Fatalf("in %v, row %d neither goes nor is held", m, n)
		}
	}
	return planned
}

func TestAPlanFindsEveryRowThatCanGoWhateverItRemembers(t *testing.T) {
	for seed := range uint64(150) {
		rng, m, holds := rand.New(rand.NewPCG(seed, 0)), testTables{}, new(Holds)
		for n := range testRows {
			m[n] = randomRow(rng)
		}
		for range 10 {
			afresh, remembering := planAll(t, m, new(Holds), math.MaxInt64), planAll(t, m, holds, math.MaxInt64)
			if want := slices.Sorted(maps.Keys(m.deletable())); !slices.Equal(slices.Sorted(maps.Keys(afresh)), want) {
				t.Fatalf("seed %d: in %v, planned %v, want %v", seed, m, afresh, want)
			}
			if !maps.EqualFunc(afresh, remembering, slices.Equal) {
				t.Fatalf("seed %d: in %v, planned %v afresh and %v with earlier holds", seed, m, afresh, remembering)
			}
			planAll(t, m, new(Holds), 2)
			changed := rng.IntN(testRows)
			m[changed] = randomRow(rng)
			holds.Release(rowOf(changed).ID)
		}
	}
}

func TestHoldsKeepOnlyTheRowsThatMatter(t *testing.T) {
	m := testTables{0: {due: true}, 1: {due: true}, 2: {holds: []int{0}}, 3: {holds: []int{0, 1}}, 4: {owners: []int{0}}}
	var holds Holds
	planAll(t, m, &holds, math.MaxInt64)
	if holds.Len() != 2 || len(holds.rows) != 4 {
		t.Errorf("%d due rows and %d in all are remembered, want 2 and 4", holds.Len(), len(holds.rows))
	}
	if due := holds.Release(rowOf(0).ID); len(due) != 1 || len(holds.rows) != 2 {
		t.Errorf("released %v, and %d rows are left, want row 0 and 2", due, len(holds.rows))
	}
}
