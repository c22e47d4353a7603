package api

import (
	"context"
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/fixture"
)

var (
	modelOperations = flag.Int("model.ops", 100_000, "operations on each backend in TestModel")
	modelSeed       = flag.Uint64("model.seed", 1, "seed of TestModel")
)

// A model is a table as a plain map.
type model struct {
	rows map[uint32]item
	auto uint32
}

func (m *model) clone() *model { return &model{maps.Clone(m.rows), m.auto} }

func clash(a, b item) bool {
	return a.Code != 0 && a.Code == b.Code || a.Name != "" && strings.EqualFold(a.Name, b.Name) ||
		slices.ContainsFunc(a.Serials, func(s uint16) bool { return slices.Contains(b.Serials, s) })
}

func (m *model) clashes(row item) bool {
	for id, other := range m.rows {
		if id != row.ID && clash(row, other) {
			return true
		}
	}
	return false
}

func (m *model) put(row item, mayAdd, mayReplace bool) (uint32, error) {
	if row.ID == 0 && mayAdd {
		row.ID = m.auto + 1
	}
	_, exists := m.rows[row.ID]
	switch {
	case !exists && !mayAdd:
		return 0, wt.ErrNotFound
	case exists && !mayReplace, m.clashes(row):
		return 0, wt.ErrDuplicate
	}
	m.rows[row.ID], m.auto = row, max(m.auto, row.ID)
	return row.ID, nil
}

// A modelRun applies the same random operations to a table and to a model.
type modelRun[R any] struct {
	backend[R]
	t     *testing.T
	rng   *rand.Rand
	done  int
	views []modelView
}

type modelView struct {
	*fixture.DBView
	*model
}

func TestModel(t *testing.T) { onEveryBackend(t, testModel, testModel, testModel) }

func testModel[R any](t *testing.T, b backend[R]) {
	t.Parallel()
	db := onDisk(t, wt.WithCheckpointBytes(64<<10))
	r := &modelRun[R]{backend: b, t: t, rng: rand.New(rand.NewPCG(*modelSeed, 0))}
	m := &model{rows: map[uint32]item{}}
	defer func() {
		if t.Failed() {
			t.Logf("seed %d, operation %d", *modelSeed, r.done)
		}
	}()
	for r.done < scaled(*modelOperations) {
		switch n := r.rng.IntN(4000); {
		case n == 0:
			r.closeViews(len(r.views))
			equal(t, db.Stats().RetainedVersions, 0)
			db.reopen()
		case n == 1:
			noError(t, db.Compact(context.Background()))
		case n < 80:
			r.views = append(r.views, modelView{db.View(), m.clone()})
		case n < 160:
			r.closeViews(min(len(r.views), 1+len(r.views)/6))
		case n < 400:
			r.transaction(db.DB, m)
		default:
			r.operate(b.live(db.DB), m, 0)
		}
	}
	r.closeViews(len(r.views))
	db.atEveryStage(func() { r.checkAll(b.live(db.DB), m) })
}

func (r *modelRun[R]) closeViews(n int) {
	for range n {
		i := r.rng.IntN(len(r.views))
		r.checkAll(r.view(r.views[i].DBView), r.views[i].model)
		r.views[i].Close()
		r.views = slices.Delete(r.views, i, i+1)
	}
}

func (r *modelRun[R]) transaction(db *fixture.DB, m *model) {
	draft := m.clone()
	var outcome error
	if r.rng.IntN(3) == 0 {
		outcome = errRefused
	}
	isError(r.t, db.Update(func(tx *fixture.DBTx) error {
		for range r.rng.IntN(1 << r.rng.IntN(7)) {
			r.operate(r.tx(tx), draft, 0)
			if r.rng.IntN(4) == 0 {
				r.read(r.live(db), m)
			}
		}
		return outcome
	}), outcome)
	if outcome == nil {
		*m = *draft
	}
}

var errRefused = errors.New("refused by the test")

// id is a key that is in use about half of the time.
func (r *modelRun[R]) id(m *model) uint32 {
	if len(m.rows) > 0 && r.rng.IntN(2) == 0 {
		ids := slices.Sorted(maps.Keys(m.rows))
		return ids[r.rng.IntN(len(ids))]
	}
	return r.rng.Uint32N(100)
}

func (r *modelRun[R]) name() string {
	letters := []rune("abAB\x00éÉk")
	var name []rune
	for range r.rng.IntN(5) {
		name = append(name, letters[r.rng.IntN(len(letters))])
	}
	return string(name)
}

func (r *modelRun[R]) code() uint16   { return uint16(r.rng.IntN(200) * 3) }
func (r *modelRun[R]) serial() uint16 { return uint16(r.rng.IntN(400)) }
func (r *modelRun[R]) group() int8    { return int8(r.rng.IntN(7) - 3) }
func (r *modelRun[R]) tag() int16     { return int16(r.rng.IntN(12)*100 - 600) }
func (r *modelRun[R]) score() float32 { return float32(r.rng.IntN(9)-4) / 2 }

func (r *modelRun[R]) random(m *model) item {
	row := item{ID: r.id(m), Code: r.code(), Name: r.name(), Group: r.group(), Score: r.score(), Value: r.rng.IntN(10)}
	if r.rng.IntN(8) == 0 {
		row.ID = 0
	}
	for range r.rng.IntN(4) {
		row.Tags = append(row.Tags, r.tag())
	}
	for range r.rng.IntN(3) {
		row.Serials = append(row.Serials, r.serial())
	}
	return row
}

// edit returns a change to one field.
func (r *modelRun[R]) edit(m *model) func(item) item {
	to, field := r.random(m), r.rng.IntN(7)
	return func(row item) item {
		switch field {
		case 0:
			row.Code = to.Code
		case 1:
			row.Name = to.Name
		case 2:
			row.Group = to.Group
		case 3:
			row.Tags = to.Tags
		case 4:
			row.Serials = to.Serials
		case 5:
			row.Code += 3 // rows take over each other's keys
		default:
			row.Value = to.Value
		}
		return row
	}
}

func (r *modelRun[R]) operate(table writer[R], m *model, depth int) {
	t := r.t
	r.done++
	switch n := r.rng.IntN(100); {
	case n < 25:
		row, upsert := r.random(m), n < 12
		put := table.Insert
		if upsert {
			put = table.Upsert
		}
		want, wantErr := m.put(row, true, upsert)
		got, err := put(r.row(row))
		isError(t, err, wantErr)
		equal(t, got, want)
	case n < 31:
		row := r.random(m)
		isError(t, table.Update(r.row(row)), errorOf(m.put(row, false, true)))
	case n < 46:
		id, edit := r.id(m), r.edit(m)
		want := wt.ErrNotFound
		if row, ok := m.rows[id]; ok {
			want = errorOf(m.put(edit(row), false, true))
		}
		isError(t, table.Modify(id, func(row *R) error { *row = r.row(edit(r.item(*row))); return nil }), want)
	case n < 56 || len(m.rows) > 150:
		id, want := r.id(m), wt.ErrNotFound
		if _, ok := m.rows[id]; ok {
			want = nil
		}
		delete(m.rows, id)
		isError(t, table.Delete(id), want)
	case n < 59:
		r.insertMany(table, m)
	case n < 60:
		q, want := r.query(table, m)
		want = want[:min(len(want), 8)]
		deleted, err := q.Limit(len(want)).Delete()
		noError(t, err)
		equal(t, deleted, len(want))
		for _, row := range want {
			delete(m.rows, row.ID)
		}
	case n < 63:
		r.modifyMany(table, m)
	case n < 64 && depth < 2:
		// A loop sees nothing of what its body does.
		q, want := r.query(table, m)
		var got []item
		for row := range q.Rows() {
			got = append(got, r.item(row))
			if len(got) < 10 {
				r.operate(table, m, depth+1)
			}
		}
		equal(t, got, want)
	case n < 80 && len(r.views) > 0:
		v := r.views[r.rng.IntN(len(r.views))]
		r.read(r.view(v.DBView), v.model)
	default:
		r.read(table, m)
	}
}

func (r *modelRun[R]) insertMany(table writer[R], m *model) {
	var (
		rows    []R
		want    []uint32
		wantErr error
	)
	draft := m.clone()
	for range r.rng.IntN(4) {
		row := r.random(m)
		if r.rng.IntN(2) == 0 {
			row.ID = 0
		}
		id, err := draft.put(row, true, false)
		rows, want = append(rows, r.row(row)), append(want, id)
		if err != nil {
			wantErr = err
		}
	}
	got, err := table.InsertMany(rows)
	isError(r.t, err, wantErr)
	if err == nil {
		equal(r.t, slices.Equal(got, want), true)
		*m = *draft
	}
}

func (r *modelRun[R]) modifyMany(table writer[R], m *model) {
	q, rows := r.query(table, m)
	draft, edit := m.clone(), r.edit(m)
	for _, row := range rows {
		draft.rows[row.ID] = edit(row)
	}
	var want error
	if slices.ContainsFunc(rows, func(row item) bool { return draft.clashes(edit(row)) }) {
		want = wt.ErrDuplicate
	}
	n, err := q.Modify(func(row *R) error { *row = r.row(edit(r.item(*row))); return nil })
	isError(r.t, err, want)
	if err == nil {
		equal(r.t, n, len(rows))
		*m = *draft
	}
}

func (r *modelRun[R]) read(table reader[R], m *model) {
	r.t.Helper()
	r.done++
	check := func(matches func(item) bool) func(R, bool) {
		var want item
		for _, row := range m.rows {
			if matches(row) {
				want = row
			}
		}
		return func(got R, ok bool) {
			equal(r.t, ok, want.ID != 0)
			equal(r.t, r.item(got), want)
		}
	}
	id, code, name, serial := r.id(m), r.code(), r.name(), r.serial()
	switch r.rng.IntN(6) {
	case 0:
		check(func(row item) bool { return row.ID == id })(table.Get(id))
		equal(r.t, table.Len(), len(m.rows))
	case 1:
		check(func(row item) bool { return code != 0 && row.Code == code })(table.GetByCode(code))
	case 2:
		check(func(row item) bool { return name != "" && strings.EqualFold(row.Name, name) })(table.GetByName(name))
	case 3:
		check(func(row item) bool { return slices.Contains(row.Serials, serial) })(table.GetBySerials(serial))
	default:
		q, want := r.query(table, m)
		equal(r.t, r.items(q.Collect()), want)
		equal(r.t, q.Count(), len(want))
		first, ok := q.First()
		equal(r.t, ok, len(want) > 0)
		if ok {
			equal(r.t, r.item(first), want[0])
		}
	}
}

func (r *modelRun[R]) checkAll(table reader[R], m *model) {
	want := slices.SortedFunc(maps.Values(m.rows), func(a, b item) int { return int(a.ID) - int(b.ID) })
	equal(r.t, r.items(table.ByID().Collect()), want)
	equal(r.t, table.ByGroupScore().Count(), len(want))
	for range 3 {
		r.read(table, m)
	}
}
