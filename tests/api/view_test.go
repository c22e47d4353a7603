package api

import (
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/fixture"
)

func TestViewOutlivesMovedKeysAndReusedLinks(t *testing.T) {
	onEveryBackend(t, testViewOfReplacedTable, testViewOfReplacedTable, testViewOfReplacedTable)
}

func testViewOfReplacedTable[R any](t *testing.T, b backend[R]) {
	const rows = 2000
	db := inMemory(t)
	table := b.live(db)
	b.fill(t, db, rows, func(i int) item { return item{Code: uint16(i), Group: int8(i % 3), Tags: []int16{int16(i % 7), 9}} })
	queries := func(table reader[R]) []wt.Query[R] {
		return []wt.Query[R]{table.ByID(), table.ByCode().Desc(), table.ByGroup().Ge(1), table.ByTags().Desc()}
	}
	var want [][]R
	for _, q := range queries(table) {
		want = append(want, q.Collect())
	}
	v := db.View()
	defer v.Close()
	for id := uint32(1); id <= rows; id++ {
		if id%500 != 0 {
			// An earlier update hides the view's version from the write that removes its keys.
			noError(t, table.Modify(id, func(*R) error { return nil }))
			noError(t, table.Delete(id))
			noError(t, errorOf(table.Insert(b.row(item{Code: uint16(id), Value: 1}))))
		}
	}
	noError(t, table.Delete(500))
	for i, q := range queries(b.view(v)) {
		equal(t, q.Collect(), want[i])
	}
	row, _ := b.view(v).GetByCode(7)
	equal(t, b.item(row).ID, 7)
	equal(t, b.view(v).Len(), rows)
}

func TestQuerySeesEachRowOnceWhileKeysChange(t *testing.T) {
	onEveryBackend(t, testMovingKeys, testMovingKeys, testMovingKeys)
}

func testMovingKeys[R any](t *testing.T, b backend[R]) {
	const rows = 100
	db := inMemory(t)
	table := b.live(db)
	b.fill(t, db, rows, func(i int) item { return item{Code: uint16(i), Tags: []int16{0}} })
	rng := rand.New(rand.NewPCG(1, 2))
	move := func(i int) error {
		row := b.row(item{
			ID: 1 + rng.Uint32N(rows), Code: uint16(rows + 1 + i), Group: int8(rng.Int()),
			Tags: []int16{int16(rng.IntN(9)), int16(rng.IntN(9))},
		})
		if i%4 != 0 {
			return table.Update(row)
		}
		return db.Update(func(tx *fixture.DBTx) error {
			_ = b.tx(tx).Delete(b.item(row).ID)
			return errorOf(b.tx(tx).Insert(row))
		})
	}
	whileWriting(t, 20_000, move, func() {
		together(2, func(int) {
			for _, q := range []wt.Query[R]{table.ByGroup(), table.ByCode().Desc(), table.ByTags(), table.ByID()} {
				var ids []uint32
				for row := range q.Rows() {
					ids = append(ids, b.item(row).ID)
				}
				slices.Sort(ids)
				if len(ids) != rows || len(slices.Compact(ids)) != rows {
					t.Errorf("a query gave %d rows, not %d distinct ones", len(ids), rows)
				}
			}
		})
	})
	equal(t, db.Stats().RetainedVersions, 0)
}

func TestVersionsAreKeptOnlyForViewsThatSeeThem(t *testing.T) {
	db := twoAccounts(t)
	retained := func() int { return db.Stats().RetainedVersions }
	update := func(id uint64) { noError(t, db.Account.Modify(id, add(1))) }
	update(1)
	equal(t, retained(), 0)

	old := db.View()
	for range 100 {
		update(1)
		short := db.View()
		update(1)
		equal(t, retained(), 2)
		short.Close()
	}
	equal(t, retained(), 1)

	middle := db.View()
	update(1)
	newest := db.View()
	update(1)
	update(2)
	equal(t, retained(), 4)
	equal(t, db.Stats().OpenViews, 3)
	time.Sleep(20 * time.Millisecond)
	equal(t, db.Stats().OldestViewAge >= 20*time.Millisecond, true)
	newest.Close()
	equal(t, retained(), 3)
	equal(t, [2]int64{balance(old.Account, 1), balance(old.Account, 2)}, [2]int64{51, 50})
	old.Close()
	equal(t, retained(), 2)
	equal(t, [2]int64{balance(middle.Account, 1), balance(middle.Account, 2)}, [2]int64{251, 50})
	middle.Close()
	equal(t, retained(), 0)
	equal(t, db.Stats().OldestViewAge, 0)
}

func TestLoopFinishesAfterItsViewIsClosed(t *testing.T) {
	db := inMemory(t)
	noError(t, errorOf(db.Visit.InsertMany(make([]fixture.Visit, 1000))))
	v := db.View()
	visits := 0
	for range v.Visit.All().Rows() {
		visits++
		if visits == 1 {
			v.Close()
			noError(t, errorOf(db.Visit.All().Delete()))
		}
	}
	equal(t, visits, 1000)
	equal(t, db.Stats().RetainedVersions, 0)
}

type lineChannel chan string

func (c lineChannel) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "never closed") {
		c <- string(line)
	}
	return len(line), nil
}

func TestForgottenViewIsReleasedAndLogged(t *testing.T) {
	warnings := make(lineChannel, 1)
	db := onDisk(t, wt.WithLogger(slog.New(slog.NewTextHandler(warnings, nil))))
	noError(t, errorOf(db.Account.Insert(fixture.Account{ID: 1})))
	v := db.View()
	noError(t, db.Account.Delete(1))
	equal(t, db.Stats().RetainedVersions, 1)
	runtime.KeepAlive(v)
	for deadline := time.Now().Add(time.Minute); len(warnings) == 0 && time.Now().Before(deadline); {
		runtime.GC()
	}
	equal(t, len(warnings), 1)
	equal(t, db.Stats().RetainedVersions, 0)
}
