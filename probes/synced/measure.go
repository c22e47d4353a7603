package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

// A write changes the row with a key, and a read looks at the row with a number, and reports whether its
// answer is plausible.
type (
	write func(db *items.DB, id uint64) error
	read  func(db *items.DB, n int, ref string) bool
)

var reads = []struct {
	name    string
	perTurn int
	do      read
}{
	{"get", 1000, func(db *items.DB, n int, _ string) bool { return found(db.Item.Get(uint64(n) + 1)) }},
	{"get by string", 1000, func(db *items.DB, _ int, ref string) bool { return found(db.Item.GetByRef(ref)) }},
	{"absent key", 1000, func(db *items.DB, _ int, ref string) bool { return !found(db.Item.GetByRef(ref[1:])) }},
	{"scan of 100", 30, func(db *items.DB, n int, _ string) bool {
		rows := db.Item.ByID().Gt(uint64(n)).Limit(100).Collect()
		return len(rows) > 0 && rows[len(rows)-1].ID == uint64(n+len(rows)) && (len(rows) == 100 || n+len(rows) == db.Item.Len())
	}},
	{"one group", 100, func(db *items.DB, n int, _ string) bool {
		group := items.Source{}.Numbers(n, 0).Group
		rows := db.Item.ByGroup().Eq(group).Collect()
		if len(rows) == 0 { // then a writer must have moved row n, which changes its stock too
			row, _ := db.Item.Get(uint64(n) + 1)
			return row.Stock != items.Source{}.Numbers(n, 0).Stock
		}
		return rows[0].Group == group
	}},
}

func found(_ items.Item, ok bool) bool { return ok }

var commits = []struct {
	name    string
	writers int
	do      write
}{
	{"1 writer", 1, restock},
	{"64 writers", writers, restock},
	{"64 writers that move keys", writers, regroup},
	{"64 transactions on one row", writers, func(db *items.DB, _ uint64) error {
		return db.Update(func(tx *items.DBTx) error { return tx.Item.Modify(1, addStock) })
	}},
}

func addStock(item *items.Item) error {
	item.Stock++
	return nil
}

func restock(db *items.DB, id uint64) error { return db.Item.Modify(id, addStock) }

func regroup(db *items.DB, id uint64) error {
	return db.Item.Modify(id, func(item *items.Item) error {
		item.Group = (item.Group + 1) % items.Groups
		return addStock(item)
	})
}

// A bench is one trial's two databases, which start with the same rows.
type bench struct {
	stored, memory *items.DB
	rows           int
	period         time.Duration
	metrics        trial.Metrics
	wrongRead      error
}

func measure(dir string, rows int, period time.Duration) (_ trial.Metrics, err error) {
	b := bench{memory: items.NewDB(), rows: rows, period: period, metrics: trial.Metrics{}}
	if b.stored, err = items.OpenDB(dir); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.stored.Close(), b.memory.Close()) }()
	for _, db := range []*items.DB{b.stored, b.memory} {
		if _, err := db.Item.InsertMany(items.Source{}.Rows(0, rows)); err != nil {
			return nil, err
		}
	}
	if err := b.stored.Checkpoint(context.Background()); err != nil {
		return nil, err
	}
	b.timeReads(idle)
	_, writesErr := b.writeDuring(writers, restock, func() { b.timeReads(besideWrites) })
	_, movesErr := b.writeDuring(writers, regroup, func() { b.timeReads(besideMoves) })
	err = errors.Join(writesErr, movesErr, b.wrongRead)
	for _, c := range commits {
		start, processor := time.Now(), trial.ProcessorTime()
		made, writeErr := b.writeDuring(c.writers, c.do, func() { time.Sleep(period) })
		b.metrics[c.name] = made / time.Since(start).Seconds()
		b.metrics[c.name+"processor"] = (trial.ProcessorTime() - processor) / made
		err = errors.Join(err, writeErr)
	}
	return b.metrics, err
}

// writeDuring keeps writers busy while work runs, and returns the number of their commits.
func (b *bench) writeDuring(writers int, do write, work func()) (float64, error) {
	var (
		group    sync.WaitGroup
		done     atomic.Bool
		made     atomic.Int64
		failures = make([]error, writers)
		before   = b.stored.Stats().SyncedEvent
	)
	for i := range writers {
		group.Go(func() {
			for more := true; more; more = failures[i] == nil && !done.Load() {
				failures[i] = do(b.stored, rand.Uint64N(uint64(b.rows))+1)
				made.Add(1)
			}
		})
	}
	work()
	done.Store(true)
	group.Wait()
	err := errors.Join(failures...)
	if synced := b.stored.Stats().SyncedEvent - before; err == nil && synced != uint64(made.Load()) {
		err = fmt.Errorf("%d writes synced %d commits", made.Load(), synced)
	}
	return float64(made.Load()), err
}

func (b *bench) timeReads(load string) {
	for _, r := range reads {
		turns := map[*items.DB]trial.Sample{}
		for start := time.Now(); len(turns) == 0 || time.Since(start) < b.period; {
			for _, db := range []*items.DB{b.stored, b.memory} {
				picks := items.Picks(rand.Uint64(), r.perTurn, b.rows)
				refs := items.Refs(picks)
				turns[db] = append(turns[db], trial.PerOp(r.perTurn, func() {
					for i, n := range picks {
						if !r.do(db, n, refs[i]) {
							b.wrongRead = fmt.Errorf("%s, %s: a wrong answer for row %d", r.name, load, n)
						}
					}
				}))
			}
		}
		b.metrics[load+r.name+"stored"], b.metrics[load+r.name+"memory"] = turns[b.stored].Median(), turns[b.memory].Median()
	}
}
