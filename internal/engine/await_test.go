package engine

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// Each of these reads a table with the rows 10, 20 and 30, each in the group and with the tag of its own number.
var awaitCases = map[string]struct {
	read              func(h items)
	touches, passesBy func(h items) error
}{
	"a key":            {func(h items) { h.get(10) }, change(10), change(20)},
	"an absent key":    {func(h items) { h.get(15) }, change(15), change(16)},
	"a key that goes":  {func(h items) { h.getByName(newItem(10).Name) }, drop(10), drop(20)},
	"a prefix":         {func(h items) { idsOf(h.where(byGroup, keyplan.Eq, 20)) }, change(20), change(21)},
	"a row that moves": {func(h items) { idsOf(h.where(byGroup, keyplan.Eq, 20)) }, regroup(20, 99), regroup(10, 99)},
	"an element":       {func(h items) { idsOf(h.where(byTags, keyplan.Eq, 25)) }, change(25), change(26)},
	"a range":          {func(h items) { idsOf(h.where(byID, keyplan.Gt, 20)) }, change(99), change(20)},
	"the first row":    {func(h items) { firstID(h.By(byID)) }, change(10), change(11)},
	"the last row":     {func(h items) { firstID(descending(h.By(byGroup))) }, change(30), change(29)},
	"the length":       {func(h items) { h.Len() }, drop(10), change(10)},
	"the revision":     {func(h items) { h.Revision() }, change(10), func(items) error { return nil }},
	"the first count": {func(h items) {
		for range h.By(byGroup).Counts {
			break
		}
	}, regroup(30, 10), change(11)},
	"what follows a row": {func(h items) {
		q := h.By(byID)
		q.After(newItem(20).encode())
		idsOf(q)
	}, change(21), change(20)},
	"the history of a row that comes and goes": {func(h items) {
		_ = h.History(context.Background(), []keyplan.Arg{word(15)}, func(Change) bool { return true })
	}, func(h items) error { return errors.Join(change(15)(h), h.remove(15)) }, change(16)},
}

func change(id uint64) func(items) error {
	return func(h items) error { return h.upsert(newItem(id).inGroup(id).tagged(uint16(id))) }
}

func regroup(id, group uint64) func(items) error {
	return func(h items) error { return h.upsert(newItem(id).inGroup(group)) }
}

func drop(id uint64) func(items) error { return func(h items) error { return h.remove(id) } }

func TestAwaitWakesForWhatItReadAndNothingElse(t *testing.T) {
	for name, c := range awaitCases {
		for when, early := range map[string]bool{"asleep": false, "not listening yet": true} {
			t.Run(name+", "+when, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					runsAfter := func(write func(items) error) (runs int) {
						db, live := newItems(t, withHistory)
						must(t, errors.Join(change(10)(live), change(20)(live), change(30)(live)))
						commit := func() { wantError(t, "the write", write(live), nil) }
						if early {
							at(t, beforeListening, commit)
						}
						ended := make(chan error)
						go func() {
							ended <- db.Await(t.Context(), func(s Scope) (bool, error) {
								runs++
								c.read(itemsOf(s, 0))
								return false, nil
							})
						}()
						synctest.Wait()
						if !early {
							commit()
							synctest.Wait()
						}
						views, _ := db.OpenViews()
						wantEqual(t, "views of a sleeper", views, 0)
						must(t, db.Close())
						wantError(t, "Await", <-ended, errs.ErrClosed)
						wantEqual(t, "interests that are left", live.table.listeners.count, 0)
						return runs
					}
					wantEqual(t, "woken by a commit that touches it", runsAfter(c.touches) > 1, true)
					wantEqual(t, "runs beside one that does not", runsAfter(c.passesBy), 1)
				})
			})
		}
	}
}

func TestAwaitHearsOfACommitThatWasUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, live := newItems(t)
		ended := make(chan error)
		at(t, beforePublication, func() {
			go func() {
				ended <- db.Await(t.Context(), func(s Scope) (bool, error) { return itemsOf(s, 0).get(1).ID == 1, nil })
			}()
			synctest.Wait()
		})
		must(t, live.fill(1, 1))
		must(t, <-ended)
	})
}

func TestAwaitInATransactionIsAnError(t *testing.T) {
	db, _ := newItems(t)
	err := db.Update(func(Scope) error { return db.Await(t.Context(), func(Scope) (bool, error) { return false, nil }) })
	wantError(t, "Await", err, errs.ErrInTransaction)
}

// listenersFound returns how many waiters the commits of fn come across, while some wait with a function.
func listenersFound(t *testing.T, db *DB, waiters int, read func(h items), fn func()) (found int) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range waiters {
		go func() {
			woken := false
			_ = db.Await(ctx, func(s Scope) (done bool, _ error) { // the context ends those that were not woken
				read(itemsOf(s, 0))
				done, woken = woken, true
				return done, nil
			})
		}()
	}
	synctest.Wait()
	var count func()
	count = func() {
		found++
		paused[onListener].Store(&count)
	}
	paused[onListener].Store(&count)
	defer paused[onListener].Store(nil)
	fn()
	return found
}

func TestCommitsCostRowsPlusWaiters(t *testing.T) {
	for _, waiters := range []int{20, 200} {
		rows := 5 * uint64(waiters)
		firstReady := func(h items) { firstID(h.where(byGroup, keyplan.Eq, 0)) }
		for name, c := range map[string]struct {
			before []item
			read   func(items)
			write  func(items) error
			found  int
		}{
			"one commit of jobs":    {nil, firstReady, func(h items) error { return h.insertAll(itemsFrom(1, rows)) }, waiters},
			"a commit for each job": {nil, firstReady, func(h items) error { return h.fill(1, rows) }, waiters},
			"jobs behind the first": {itemsFrom(1, 1), firstReady, func(h items) error { return h.fill(2, rows) }, 0},
			"updates beside Len":    {itemsFrom(1, rows), func(h items) { h.Len() }, func(h items) error { return h.upsert(itemsFrom(1, rows)...) }, 0},
		} {
			synctest.Test(t, func(t *testing.T) {
				db, live := newItems(t)
				must(t, live.insertAll(c.before))
				wantEqual(t, name, listenersFound(t, db, waiters, c.read, func() { must(t, c.write(live)) }), c.found)
			})
		}
	}
}

func TestAwaitWakesForWhatItReadOutsideItsView(t *testing.T) {
	for name, there := range map[string]func(db *DB, live items) bool{
		"a point read":  func(_ *DB, live items) bool { return live.get(1).Note == 1 },
		"an absent key": func(_ *DB, live items) bool { return live.get(2).ID == 2 },
		"a query":       func(_ *DB, live items) bool { return len(idsOf(live.By(byID))) == 2 },
		"the length":    func(_ *DB, live items) bool { return live.Len() == 2 },
		"another view": func(db *DB, _ items) bool {
			v := db.View()
			defer v.CloseView()
			return itemsOf(v, 0).Len() == 2
		},
		"a transaction": func(db *DB, _ items) bool {
			return update(db, func(tx items) error { return tx.remove(2) }) == nil
		},
		"a write that is refused": func(_ *DB, live items) bool { return live.write(Update, newItem(2)) == nil },
		"a read after a write of its own": func(_ *DB, live items) bool {
			return live.upsert(newItem(9)) == nil && live.get(2).ID == 2
		},
		"a read before a write of its own": func(_ *DB, live items) bool {
			return live.get(2).ID == 2 || live.upsert(newItem(9)) != nil
		},
		"a read by another goroutine": func(_ *DB, live items) bool {
			found := make(chan bool)
			go func() { found <- live.get(2).ID == 2 }()
			return <-found
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			db, live := newItems(t)
			must(t, live.fill(1, 1))
			runs, ended := 0, make(chan error)
			go func() {
				ended <- db.Await(t.Context(), func(Scope) (bool, error) { runs++; return there(db, live), nil })
			}()
			synctest.Wait()
			must(t, update(db, func(tx items) error { return tx.upsert(newItem(1).noting(1), newItem(2)) }))
			must(t, <-ended)
			wantEqual(t, name+": runs", runs, 2)
			wantEqual(t, name+": detours of point reads", live.table.detours.Load(), 0)
		})
	}
}

func TestAwaitIsNotWokenByItsOwnWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, live := newItems(t)
		beat := func() error { return live.upsert(newItem(1).noting(live.get(1).Note + 1)) }
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantError(t, "beside a read of its view", db.Await(ctx, func(v Scope) (bool, error) {
			return itemsOf(v, 0).get(2).ID == 2, beat()
		}), context.DeadlineExceeded)
		wantEqual(t, "runs", live.get(1).Note, 1)
	})
}

func TestAwaitsThatWriteOneTableDoNotKeepEachOtherBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, live := newItems(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var waiters sync.WaitGroup
		for id := range uint64(2) {
			waiters.Go(func() {
				runs := 0
				wantError(t, "Await", db.Await(ctx, func(Scope) (bool, error) {
					runs++
					err := live.upsert(newItem(id + 1))
					return live.get(9).ID == 9 || runs > 50, err
				}), context.DeadlineExceeded)
			})
			synctest.Wait()
		}
		waiters.Wait()
	})
}

func TestAwaitGetsOverAReadThatWasNotItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, live := newItems(t)
		runs, read := 0, make(chan item)
		go func() {
			_ = db.Await(t.Context(), func(v Scope) (bool, error) { // it ends with the test
				if runs++; runs == 1 {
					go func() { read <- live.get(1) }()
					<-read
				}
				return itemsOf(v, 0).get(9).ID == 9, nil
			})
		}()
		for range 5 {
			synctest.Wait()
			live.note(t, 1)
			time.Sleep(time.Minute)
		}
		synctest.Wait()
		wantEqual(t, "runs", runs, 2)
	})
}
