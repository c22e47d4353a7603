package api

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/tests/fixture"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// A slowDisk holds up syncs of the log until the test says how they end.
type slowDisk struct {
	*simfs.FS
	outcome chan error
}

func (d slowDisk) option() wt.Option {
	return impl.StoreOption(func(o *persist.Options) { o.FS, o.Tuning.Manual = d.FS, true })
}

func (d slowDisk) holdSyncs() {
	d.SetHook(func(c simfs.Call) error {
		if c.Op == simfs.Sync && strings.HasSuffix(c.Name, ".log") {
			return <-d.outcome
		}
		return nil
	})
}

// endSync ends one sync, and waits for what follows from it.
func (d slowDisk) endSync(err error) {
	d.outcome <- err
	synctest.Wait()
}

func addAnnAndBob(db *fixture.DB) error {
	return errorOf(db.Account.InsertMany([]fixture.Account{{ID: 1, Owner: "ann"}, {ID: 2, Owner: "bob"}}))
}

// withHeldSyncs runs a test on two synced accounts, ann's and bob's.
func withHeldSyncs(t *testing.T, test func(t *testing.T, db *fixture.DB, disk slowDisk)) {
	synctest.Test(t, func(t *testing.T) {
		disk := slowDisk{simfs.New(1), make(chan error)}
		db, err := fixture.OpenDB("/store", disk.option())
		noError(t, err)
		defer func() {
			close(disk.outcome)
			_ = db.Close() // it repeats a failure that the test has caused
		}()
		noError(t, addAnnAndBob(db))
		disk.holdSyncs()
		test(t, db, disk)
	})
}

// A pending call runs on its own goroutine.
type pending chan error

// begin returns once the call has ended or waits.
func begin(call func() error) pending {
	p := make(pending, 1)
	go func() { p <- call() }()
	synctest.Wait()
	return p
}

func (p pending) ended() bool { return len(p) > 0 }

// everyRead describes what each kind of reader sees of the accounts.
func everyRead(db *fixture.DB) string {
	view := db.View()
	defer view.Close()
	var seen []string
	note := func(a fixture.Account, ok bool) { seen = append(seen, fmt.Sprint(a, ok)) }
	for i, owner := range []string{"ann", "bob", "cy"} {
		note(db.Account.Get(uint64(i + 1)))
		note(db.Account.GetByOwner(owner))
		note(db.Account.GetByFolded(owner))
		note(db.Account.GetByHashed(owner))
		note(view.Account.Get(uint64(i + 1)))
	}
	return fmt.Sprint(seen, db.Account.Len(), db.Account.All().Collect(), db.Account.ByBranch().Eq(0).Count(),
		view.Account.All().Collect(), db.Stats().Tables[accountTable(db)].Rows, db.Visit.Len(), found(db.Visit.Get(1)), view.Visit.Len())
}

func accountTable(db *fixture.DB) (number int) {
	for db.Stats().Tables[number].Name != "Account" {
		number++
	}
	return number
}

func deposit(a *fixture.Account) error {
	a.Balance++
	return nil
}

// everyWrite has one write of each kind, for the accounts of withHeldSyncs.
var everyWrite = map[string]func(db *fixture.DB) error{
	"insert": func(db *fixture.DB) error { return errorOf(db.Account.Insert(fixture.Account{ID: 3, Owner: "cy"})) },
	"upsert": func(db *fixture.DB) error { return errorOf(db.Account.Upsert(fixture.Account{ID: 3, Owner: "cy"})) },
	"rekey":  func(db *fixture.DB) error { return db.Account.Update(fixture.Account{ID: 1, Owner: "cy", Branch: 7}) },
	"modify": func(db *fixture.DB) error { return db.Account.Modify(1, deposit) },
	"delete": func(db *fixture.DB) error { return db.Account.Delete(2) },
	"insert many": func(db *fixture.DB) error {
		return errorOf(db.Account.InsertMany([]fixture.Account{{ID: 3, Owner: "cy"}, {ID: 4}}))
	},
	"query delete": func(db *fixture.DB) error { return errorOf(db.Account.All().Delete()) },
	"query modify": func(db *fixture.DB) error { return errorOf(db.Account.All().Modify(deposit)) },
	"transaction with a table in memory": func(db *fixture.DB) error {
		return db.Update(func(tx *fixture.DBTx) error {
			return errors.Join(tx.Account.Delete(1), errorOf(tx.Visit.Insert(fixture.Visit{})))
		})
	},
}

func TestNoReaderSeesACommitBeforeItsSync(t *testing.T) {
	for name, write := range everyWrite {
		for _, outcome := range []error{nil, simfs.ErrIO} {
			t.Run(fmt.Sprint(name, ", ", outcome), func(t *testing.T) {
				withHeldSyncs(t, func(t *testing.T, db *fixture.DB, disk slowDisk) {
					before := everyRead(db)
					written := begin(func() error { return write(db) })
					equal(t, everyRead(db), before)
					disk.endSync(outcome)
					isError(t, <-written, outcome)
					equal(t, everyRead(db) == before, outcome != nil)
				})
			})
		}
	}
}

func TestWritersBuildOnUnsyncedCommitsAndShareTheNextSync(t *testing.T) {
	withHeldSyncs(t, func(t *testing.T, db *fixture.DB, disk slowDisk) {
		var writes []pending
		for range 10 {
			writes = append(writes, begin(func() error { return db.Account.Modify(1, deposit) }))
		}
		for _, want := range []int64{1, 10} {
			disk.endSync(nil)
			account, _ := db.Account.Get(1)
			equal(t, account.Balance, want)
		}
		for _, w := range writes {
			noError(t, <-w)
		}
	})
}

func TestErrorNeverTellsOfACommitThatIsLost(t *testing.T) {
	for want, calls := range map[error][2]func(*fixture.DB) error{
		wt.ErrDuplicate: {everyWrite["insert"], everyWrite["insert many"]},
		wt.ErrNotFound:  {everyWrite["query delete"], everyWrite["modify"]},
	} {
		for _, outcome := range []error{nil, simfs.ErrIO} {
			withHeldSyncs(t, func(t *testing.T, db *fixture.DB, disk slowDisk) {
				begin(func() error { return calls[0](db) })
				refused := begin(func() error { return calls[1](db) })
				equal(t, refused.ended(), false)
				disk.endSync(outcome)
				err := <-refused
				equal(t, errors.Is(err, want), outcome == nil)
				equal(t, errors.Is(err, wt.ErrFailed), outcome != nil)
			})
		}
	}
}

func TestWatchesAndWaitsAreToldOfNothingBeforeItsSync(t *testing.T) {
	watch := func(db *fixture.DB) error {
		for change, err := range db.Account.All().Watch(context.Background()) {
			if err != nil {
				return err
			}
			if change.New.ID == 3 && !found(db.Account.Get(3)) {
				return errors.New("the watcher is ahead of Get")
			}
			if change.New.ID == 3 {
				break
			}
		}
		return nil
	}
	await := func(db *fixture.DB) error {
		return db.Await(context.Background(), func(v *fixture.DBView) (bool, error) { return found(v.Account.Get(3)), nil })
	}
	for _, outcome := range []error{nil, simfs.ErrIO} {
		withHeldSyncs(t, func(t *testing.T, db *fixture.DB, disk slowDisk) {
			var listeners []pending
			listen := func() {
				listeners = append(listeners, begin(func() error { return watch(db) }), begin(func() error { return await(db) }))
			}
			listen()
			begin(func() error { return everyWrite["insert"](db) })
			listen()
			for _, l := range listeners {
				equal(t, l.ended(), false)
			}
			disk.endSync(outcome)
			for _, l := range listeners {
				isError(t, <-l, outcome)
			}
		})
	}
}

func TestHistoryAndRevisionLeaveOutWhatIsNotSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := slowDisk{simfs.New(1), make(chan error)}
		db, err := OpenDB("/store", disk.option())
		noError(t, err)
		noError(t, errorOf(db.Doc.Insert(Doc{ID: "a"})))
		revision := db.Doc.Revision()
		changes := func() (n int) {
			for range db.Doc.History("a") {
				n++
			}
			return n
		}
		disk.holdSyncs()
		deleted := begin(func() error { return db.Doc.Delete("a") })
		equal(t, db.Doc.Revision(), revision)
		equal(t, changes(), 1)
		close(disk.outcome)
		noError(t, <-deleted)
		equal(t, changes(), 2)
		noError(t, db.Close())
	})
}

func TestTableInMemoryWaitsForTheDiskOnlyBehindAMixedTransaction(t *testing.T) {
	withHeldSyncs(t, func(t *testing.T, db *fixture.DB, disk slowDisk) {
		visit := func() error { return errorOf(db.Visit.Insert(fixture.Visit{})) }
		begin(func() error { return db.Account.Modify(1, deposit) })
		noError(t, visit())
		copied := begin(func() error {
			return db.Update(func(tx *fixture.DBTx) error {
				account, _ := tx.Account.Get(1)
				return tx.Visit.Update(fixture.Visit{ID: 1, Count: int(account.Balance)})
			})
		})
		behind := begin(visit)
		equal(t, db.Visit.All().Collect(), []fixture.Visit{{ID: 1}})
		disk.endSync(nil)
		noError(t, errors.Join(<-copied, <-behind))
		equal(t, db.Visit.All().Collect(), []fixture.Visit{{ID: 1, Count: 1}, {ID: 2}})

		begin(func() error { return db.Account.Modify(1, deposit) })
		noError(t, visit())
		equal(t, db.Visit.Len(), 3)
	})
}

func TestMixedTransactionsAreShownAtOneInstant(t *testing.T) {
	db, err := fixture.OpenDB("/store", slowDisk{FS: simfs.New(1)}.option())
	noError(t, err)
	defer verifyAndClose(t, db)
	noError(t, errors.Join(errorOf(db.Account.Insert(fixture.Account{ID: 1})), errorOf(db.Visit.Insert(fixture.Visit{}))))
	count := func(v *fixture.Visit) error {
		v.Count++
		return nil
	}
	balance := func() int { a, _ := db.Account.Get(1); return int(a.Balance) }
	visits := func() int { v, _ := db.Visit.Get(1); return v.Count }
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for range 300 {
				err := db.Update(func(tx *fixture.DBTx) error {
					return errors.Join(tx.Account.Modify(1, deposit), tx.Visit.Modify(1, count))
				})
				id, insertErr := db.Visit.Insert(fixture.Visit{})
				view := db.View()
				a, _ := view.Account.Get(1)
				v, _ := view.Visit.Get(1)
				view.Close()
				if err := errors.Join(err, insertErr); err != nil || !found(db.Visit.Get(id)) ||
					int(a.Balance) != v.Count || balance() > visits() || visits() > balance() {
					t.Errorf("a view has %v and %v, after the error %v", a, v, err)
					return
				}
			}
		})
	}
	workers.Wait()
	equal(t, db.Stats().RetainedVersions, 0)
}
