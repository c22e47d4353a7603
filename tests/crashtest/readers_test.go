package crashtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/crashtest/first"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// sinceShown reads a running database, and drops the states that are older than any answer. An
// answer that fits none of them is left to the checks of the open database.
func (h history) sinceShown(db *database) history {
	start := 0
	require := func(fits func(state) bool) { start = max(start, slices.IndexFunc(h, fits)) }
	accounts, size := db.accounts.Scan(), db.accounts.Len()
	require(func(s state) bool { return maps.Equal(s.accounts, accounts) })
	require(func(s state) bool { return len(s.accounts) == size })
	for _, s := range []state{h[0], h.newest()} {
		for id, a := range s.accounts {
			got := db.accounts.Find(a)
			require(func(s state) bool { return s.accounts[id] == got })
		}
	}
	if db.entries != nil {
		entries := db.entries.Scan()
		require(func(s state) bool { return maps.Equal(s.entries, entries) })
	}
	return h[start:]
}

// A race is writers who count up the balances of a few accounts, and readers of every kind.
type race struct {
	db   *first.DB
	seen [3]atomic.Int64 // the greatest balance that any reader was shown, by account
}

func (r *race) note(a first.Account, ok bool) {
	if !ok {
		return
	}
	seen := &r.seen[a.ID-1]
	for last := seen.Load(); last < a.Balance; last = seen.Load() {
		seen.CompareAndSwap(last, a.Balance)
	}
}

func (r *race) noteAll(q wt.Query[first.Account]) {
	for _, a := range q.Collect() {
		r.note(a, true)
	}
}

func (r *race) poll(ctx context.Context) error {
	for id := uint64(1); ctx.Err() == nil; id = id%uint64(len(r.seen)) + 1 {
		r.note(r.db.Account.Get(id))
		r.note(r.db.Account.GetByName(strconv.FormatUint(id, 10)))
		r.noteAll(r.db.Account.ByBalance())
		view := r.db.View()
		r.noteAll(view.Account.All())
		view.Close()
		runtime.Gosched()
	}
	return ctx.Err()
}

func (r *race) watch(ctx context.Context) error {
	for change, err := range r.db.Account.All().Watch(ctx) {
		if err != nil {
			return err
		}
		r.note(change.New, change.Kind != wt.Synced)
	}
	return nil
}

func (r *race) await(ctx context.Context) error {
	return r.db.Await(ctx, func(view *first.DBView) (bool, error) {
		r.noteAll(view.Account.All())
		return false, nil
	})
}

func (r *race) write(id uint64, inTransaction bool) error {
	deposit := func(a *first.Account) error {
		a.Balance++
		return nil
	}
	if inTransaction {
		return r.db.Update(func(tx *first.DBTx) error { return tx.Account.Modify(id, deposit) })
	}
	return r.db.Account.Modify(id, deposit)
}

// checkCrash cuts the power in a copy of the disk, which must hold all that was shown before.
func (r *race) checkCrash(disk *simfs.FS, seed uint64) error {
	var seen []int64
	for i := range r.seen {
		seen = append(seen, r.seen[i].Load())
	}
	db, err := first.OpenDB(storeDir, settings{}.on(disk.PowerCut(seed)), wt.ReadOnly())
	if err != nil {
		return err
	}
	for i, shown := range seen {
		if a, _ := db.Account.Get(uint64(i + 1)); a.Balance < shown {
			err = fmt.Errorf("a reader was shown the balance %d, and the crash left %+v", shown, a)
		}
	}
	return errors.Join(err, db.Close())
}

func TestCrashUndoesNothingThatAReaderWasShown(t *testing.T) {
	eachSeed(t, 1, func(trial *trial) {
		disk := simfs.New(trial.seed)
		db, err := first.OpenDB(storeDir, settings{tuning: persist.Tuning{Manual: true}}.on(disk))
		trial.must(err)
		r := &race{db: db}
		for i := range r.seen {
			_, err := db.Account.Insert(first.Account{Name: strconv.Itoa(i + 1)})
			trial.must(err)
		}
		disk.SetHook(func(c simfs.Call) error {
			if c.Op.Mutates() {
				runtime.Gosched() // which gives the readers their chance
				trial.crashes.Add(1)
				trial.isolate(func() { trial.must(r.checkCrash(disk, trial.seed+uint64(c.Step))) })
			}
			return nil
		})
		ctx, stop := context.WithCancel(context.Background())
		var readers, writers sync.WaitGroup
		for _, read := range []func(context.Context) error{r.poll, r.watch, r.await} {
			readers.Go(func() {
				if err := read(ctx); !errors.Is(err, context.Canceled) {
					trial.fail(fmt.Errorf("a reader ended with: %w", err))
				}
			})
		}
		for writer := range 6 {
			writers.Go(func() {
				for range 30 {
					trial.must(r.write(uint64(writer%len(r.seen)+1), writer%2 == 0))
				}
			})
		}
		writers.Wait()
		stop()
		readers.Wait()
		trial.must(db.Close())
	})
}
