package api

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"sync"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/fixture"
)

func TestWatchReportsChangesInCommitOrder(t *testing.T) {
	db := twoAccounts(t)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	q := db.Account.ByBranch().Eq(0).Where(func(a fixture.Account) bool { return a.Balance < 100 })
	next, stop := iter.Pull2(q.Watch(ctx))
	defer stop()
	expect := func(want ...string) {
		t.Helper()
		for _, want := range want {
			c, err, _ := next()
			noError(t, err)
			equal(t, fmt.Sprint(c.Kind, c.Old.ID, c.Old.Balance, c.New.ID, c.New.Balance, c.Last), want)
		}
	}
	expect("Existing 0 0 1 50 false")
	noError(t, db.Account.Modify(2, add(1)))
	expect("Existing 0 0 2 50 false", "Synced 0 0 0 0 true", "Updated 2 50 2 51 true")

	noError(t, db.Account.Modify(2, add(100)))
	noError(t, db.Account.Modify(2, add(1)))
	noError(t, db.Update(func(tx *fixture.DBTx) error {
		noError(t, tx.Account.Update(fixture.Account{ID: 1, Branch: 1}))
		noError(t, errorOf(tx.Account.InsertMany([]fixture.Account{{ID: 3}, {ID: 4, Branch: 1}, {ID: 5}})))
		return tx.Account.Delete(5)
	}))
	expect("Deleted 2 51 0 0 true", "Deleted 1 50 0 0 false", "Inserted 0 0 3 0 true")

	cancel()
	_, err, _ := next()
	isError(t, err, context.Canceled)
	_, _, more := next()
	equal(t, more, false)
	equal(t, watchers(db), 0)
}

func watchers(db *fixture.DB) (n int) {
	for _, table := range db.Stats().Tables {
		n += table.Watchers
	}
	return n
}

func endOf[R any](watch iter.Seq2[wt.Change[R], error]) (err error) {
	for _, err = range watch {
	}
	return err
}

func TestWatchRefusesWhatItCannotFollow(t *testing.T) {
	db := twoAccounts(t)
	v := db.View()
	defer v.Close()
	all := db.Account.All()
	for _, q := range []wt.Query[fixture.Account]{
		all.Limit(1), all.Offset(1), all.OrderBy(func(_, _ fixture.Account) int { return 0 }), v.Account.All(),
	} {
		isError(t, endOf(q.Watch(context.Background())), errors.ErrUnsupported)
	}
}

func TestSlowWatcherEndsAndHoldsNoWriterUp(t *testing.T) {
	db := twoAccounts(t)
	follow := func(writes func()) (changes int, err error) {
		for c, err := range db.Account.All().Watch(context.Background()) {
			switch {
			case err != nil:
				return changes, err
			case c.Kind == wt.Synced:
				writes()
				noError(t, db.Account.Update(fixture.Account{ID: 2, Note: "end"}))
			case c.Kind == wt.Updated && c.New.Note == "end":
				return changes, nil
			case c.Kind != wt.Existing:
				changes++
			}
		}
		return changes, errRefused
	}
	updates := func(n int) func() {
		return func() {
			for range n {
				noError(t, db.Account.Update(fixture.Account{ID: 1}))
			}
		}
	}
	changes, err := follow(updates(65_535))
	noError(t, err)
	equal(t, changes, 65_535)
	isError(t, errorOf(follow(updates(65_536))), wt.ErrLagged)

	changes, err = follow(func() {
		rows := make([]fixture.Account, 70_000)
		for i := range rows {
			rows[i].ID = uint64(10 + i)
		}
		noError(t, errorOf(db.Account.InsertMany(rows)))
	})
	noError(t, err)
	equal(t, changes, 70_000)
	equal(t, watchers(db), 0)
}

func TestWatchersCopyEqualsTheQuery(t *testing.T) {
	onEveryBackend(t, testWatchedCopy, testWatchedCopy, testWatchedCopy)
}

func testWatchedCopy[R any](t *testing.T, b backend[R]) {
	db := inMemory(t)
	table := b.live(db)
	q := table.ByTags().Between(2, 5).Where(func(row R) bool { return b.item(row).Value != 0 })
	churn := func(worker int) {
		rng := rand.New(rand.NewPCG(3, uint64(worker)))
		for range 3000 {
			id := 1 + rng.Uint32N(50)
			switch rng.IntN(20) {
			case 0:
				_, _ = table.ByTags().Eq(int16(rng.IntN(8))).Limit(3).Delete()
			case 1, 2:
				_ = table.Delete(id)
			default:
				_, _ = table.Upsert(b.row(item{ID: id, Tags: []int16{int16(rng.IntN(8)), int16(rng.IntN(8))}, Value: rng.IntN(5)}))
			}
		}
	}
	var started sync.WaitGroup
	started.Add(2)
	together(3, func(worker int) {
		if worker == 0 {
			together(3, churn)
			started.Wait()
			together(2, churn)
			_ = db.Close()
			return
		}
		churn(10 + worker) // so that the watch starts in the thick of it
		rows := map[uint32]item{}
		for c, err := range q.Watch(context.Background()) {
			if err != nil {
				if !errors.Is(err, wt.ErrClosed) {
					t.Error(err)
				}
				break
			}
			old, row := b.item(c.Old), b.item(c.New)
			if c.Kind == wt.Synced {
				started.Done()
			}
			if fmt.Sprint(rows[max(old.ID, row.ID)]) != fmt.Sprint(old) {
				t.Errorf("%v of %v does not follow from %v", c.Kind, old, rows[max(old.ID, row.ID)])
			}
			delete(rows, old.ID)
			if row.ID != 0 {
				rows[row.ID] = row
			}
		}
		want := map[uint32]item{}
		for row := range q.Rows() {
			want[b.item(row).ID] = b.item(row)
		}
		if fmt.Sprint(rows) != fmt.Sprint(want) {
			t.Errorf("the copy is %v, and the query gives %v", rows, want)
		}
	})
}
