package api

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/fixture"
)

func TestUpsertsRaceInsertAndDelete(t *testing.T) {
	onEveryBackend(t, testUpsertRace, testUpsertRace, testUpsertRace)
}

func testUpsertRace[R any](t *testing.T, b backend[R]) {
	db := onDisk(t)
	table := b.live(db.DB)
	together(6, func(worker int) {
		for i := range 2000 {
			n := worker*2000 + i + 1
			row := b.row(item{ID: 1, Code: uint16(n), Tags: []int16{int16(n)}, Value: n})
			switch worker {
			case 4:
				_, _ = table.Insert(row)
				_ = table.Delete(1)
			case 5:
				got, ok := table.Get(1)
				if it := b.item(got); ok && (int(it.Code) != it.Value || int(it.Tags[0]) != it.Value) {
					t.Errorf("a torn row: %v", it)
				}
			default:
				if _, err := table.Upsert(row); err != nil {
					t.Error(err)
				}
			}
		}
	})
	want := table.ByID().Collect()
	db.atEveryStage(func() { equal(t, b.live(db.DB).ByCode().Collect(), want) })
}

func TestWritesToOneRowAreLoggedInOrder(t *testing.T) {
	onEveryBackend(t, testLogOrder, testLogOrder, testLogOrder)
}

func testLogOrder[R any](t *testing.T, b backend[R]) {
	db := onDisk(t, wt.WithSyncInterval(0))
	b.fill(t, db.DB, 1, func(int) item { return item{} })
	together(8, func(worker int) {
		for i := range 100 {
			if err := b.live(db.DB).Update(b.row(item{ID: 1, Code: uint16(1 + worker*100 + i)})); err != nil {
				t.Error(err)
			}
		}
	})
	equal(t, db.Stats().SyncedEvent, db.Stats().LastEvent)
	want, _ := b.live(db.DB).Get(1)
	db.atEveryStage(func() { equal(t, b.live(db.DB).ByCode().Collect(), []R{want}) })
}

func TestAutomaticKeysAreDistinctUnderContention(t *testing.T) {
	db := inMemory(t)
	ids := make([][]uint64, 6)
	together(len(ids), func(worker int) {
		for range 1000 {
			var id uint64
			insert := func(visits fixture.VisitWriter) (err error) {
				if id, err = visits.Insert(fixture.Visit{}); err != nil {
					return err
				}
				return visits.Delete(id)
			}
			err := insert(db.Visit)
			ids[worker] = append(ids[worker], id)
			if worker == 0 {
				err = errors.Join(err, db.Update(func(tx *fixture.DBTx) error { return insert(tx.Visit) }))
				ids[worker] = append(ids[worker], id)
			}
			if err != nil {
				t.Error(err)
			}
		}
	})
	all := slices.Concat(ids...)
	slices.Sort(all)
	for i, id := range all {
		equal(t, id, uint64(i+1))
	}
}

// codes is a table of three rows, as each row's code; 0 is no row.
type codes [4]uint16

type call struct {
	kind int
	id   uint32
	code uint16
}

const (
	callUpsert = iota
	callDelete
	callRotate
	callGet
	callGetByCode
	callLen
	callScan
	callKinds
)

// apply returns what a call must answer, and the state after it.
func (c call) apply(state codes) (answer, next codes) {
	next = state
	holder := slices.Index(state[:], c.code)
	switch c.kind {
	case callUpsert:
		if holder < 0 || holder == int(c.id) {
			answer[0], next[c.id] = 1, c.code
		}
	case callDelete:
		answer[0], next[c.id] = min(state[c.id], 1), 0
	case callRotate:
		for id, code := range state {
			if code != 0 {
				next[id] = code%3 + 1
			}
		}
	case callGet:
		answer[0] = state[c.id]
	case callGetByCode:
		answer[0] = uint16(max(holder, 0))
	case callLen:
		for _, code := range state {
			answer[0] += min(code, 1)
		}
	case callScan:
		answer = state
	}
	return answer, next
}

func (b backend[R]) perform(table writer[R], c call) (answer codes) {
	var err error
	switch c.kind {
	case callUpsert, callDelete:
		if c.kind == callUpsert {
			_, err = table.Upsert(b.row(item{ID: c.id, Code: c.code}))
		} else {
			err = table.Delete(c.id)
		}
		if err == nil {
			answer[0] = 1
		}
	case callRotate:
		_, _ = table.ByID().Modify(func(row *R) error {
			*row = b.row(item{ID: b.item(*row).ID, Code: b.item(*row).Code%3 + 1})
			return nil
		})
	case callGet:
		row, _ := table.Get(c.id)
		answer[0] = b.item(row).Code
	case callGetByCode:
		row, _ := table.GetByCode(c.code)
		answer[0] = uint16(b.item(row).ID)
	case callLen:
		answer[0] = uint16(table.Len())
	case callScan:
		for row := range table.ByCode().Rows() {
			answer[b.item(row).ID] += b.item(row).Code
			runtime.Gosched()
		}
	}
	return answer
}

func TestHistoriesAreLinearizable(t *testing.T) {
	onEveryBackend(t, testLinearizable, testLinearizable, testLinearizable)
}

func testLinearizable[R any](t *testing.T, b backend[R]) {
	spec := porcupine.Model{
		Init: func() any { return codes{} },
		Step: func(state, input, output any) (bool, any) {
			answer, next := input.(call).apply(state.(codes))
			return answer == output.(codes), next
		},
	}
	for seed := range uint64(scaled(16)) {
		table := b.live(inMemory(t))
		var clock atomic.Int64
		histories := make([][]porcupine.Operation, 4)
		together(len(histories), func(worker int) {
			rng := rand.New(rand.NewPCG(seed, uint64(worker)))
			for range 1000 {
				c := call{rng.IntN(callKinds), 1 + rng.Uint32N(3), uint16(1 + rng.IntN(3))}
				start := clock.Add(1)
				answer := b.perform(table, c)
				histories[worker] = append(histories[worker], porcupine.Operation{Input: c, Output: answer, Call: start, Return: clock.Add(1)})
			}
		})
		if !porcupine.CheckOperations(spec, slices.Concat(histories...)) {
			t.Fatalf("seed %d: the history is not linearizable", seed)
		}
	}
}
