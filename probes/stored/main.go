// Stored measures a stored table beside a memory-only one: point reads, and the caller's side of a write
// under WithSyncInterval.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
	wt "github.com/worktable/worktable/runtime"
)

const (
	memory  = "memory-only"
	stored  = "stored"
	inTurns = "in turns"
	alone   = "alone"
	allowed = 1.2  // how much longer a stored table's write may take
	alike   = 1.05 // the ratio up to which reads count as indistinguishable
	turn    = 2000 // operations
)

const legend = `One goroutine; a table with three indexes; uniformly random access. The stored table syncs every 10 ms and
checkpoints as it does by default. "In turns", the two tables alternate every 2,000 operations, so that the machine's
noise and the store's background work weigh on both, and the difference is the caller's side. "Alone", each has the
machine to itself, so the stored table also pays for sharing it with that work. Reads are timed once that is done.`

func main() {
	rows := trial.Size(300_000)
	flag.Var(&rows, "rows", "rows in the table, and operations of each kind")
	trials := flag.Int("trials", 5, "trials of each table")
	dir := flag.String("dir", os.TempDir(), "directory on the disk to measure")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, int(rows), *trials, *dir); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, rows, trials int, parent string) error {
	work := newWorkload(rows)
	contender := func(name string, tables ...string) trial.Contender {
		return trial.Contender{Name: name, Run: func() (metrics trial.Metrics, err error) {
			dir, err := os.MkdirTemp(parent, "worktable-stored-")
			if err != nil {
				return nil, err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
			dbs := make([]*items.DB, len(tables))
			for i, table := range tables {
				if table == memory {
					dbs[i] = items.NewDB()
				} else if dbs[i], err = items.OpenDB(dir, wt.WithSyncInterval(10*time.Millisecond)); err != nil {
					return nil, err
				}
			}
			return work.measure(tables, dbs)
		}}
	}
	results, err := trial.Run(trials, contender(inTurns, memory, stored), contender(memory, memory), contender(stored, stored))
	if err != nil {
		return err
	}

	fmt.Fprintf(w, "%s\n\n%s\n\n### %s rows\n\nTrials: %d.\n\n", trial.Machine(), legend, trial.Count(rows), trials)
	table := trial.NewTable("", "run", stored, memory, "difference", "ratio")
	for _, metric := range []struct {
		name  string
		bound float64
	}{{"get", alike}, {"get by string", alike}, {"insert", allowed}, {"update", allowed}, {"delete", allowed}} {
		add := func(how string, got, base trial.Sample) {
			table.Add(metric.name, how, got.Format(trial.Nanos), base.Format(trial.Nanos),
				trial.Nanos(got.Median()-base.Median()), trial.AtMost(trial.Ratio(got, base), metric.bound, trial.Times))
		}
		add(inTurns, results[inTurns][stored+metric.name], results[inTurns][memory+metric.name])
		add(alone, results[stored][stored+metric.name], results[memory][memory+metric.name])
	}
	table.Print(w)
	return nil
}

// A workload is the operations of a trial, made beforehand.
type workload struct {
	inserts, updates []items.Item
	reads, deletes   []uint64
	refs             []string
}

func newWorkload(rows int) workload {
	var source items.Source
	all := make([]int, rows)
	for n := range all {
		all[n] = n
	}
	return workload{
		inserts: source.Revised(all, 0),
		updates: source.Revised(items.Picks(1, rows, rows), 1),
		reads:   source.IDs(items.Picks(2, rows, rows)),
		refs:    items.Refs(items.Picks(3, rows, rows)),
		deletes: source.IDs(items.Distinct(4, (rows+1)/2, rows)),
	}
}

// measure runs each phase on all the databases in turns. A metric's name is the database's and the phase's.
func (w workload) measure(names []string, dbs []*items.DB) (metrics trial.Metrics, err error) {
	metrics = trial.Metrics{}
	phase := func(name string, ops int, perform func(db *items.DB, i int) error) {
		// No phase is charged for what the one before left behind.
		for _, db := range dbs {
			err = errors.Join(err, db.Checkpoint(context.Background()))
		}
		runtime.GC()
		for from := 0; from < ops; from += turn {
			// The first to go brings the operations into the cache, so that alternates too.
			for n := range dbs {
				n = (n + from/turn) % len(dbs)
				metrics[names[n]+name] += trial.PerOp(ops, func() {
					for i := from; i < min(from+turn, ops) && err == nil; i++ {
						err = perform(dbs[n], i)
					}
				})
			}
		}
	}
	phase("insert", len(w.inserts), func(db *items.DB, i int) error {
		_, err := db.Item.Insert(w.inserts[i])
		return err
	})
	phase("get", len(w.reads), func(db *items.DB, i int) error { return found(db.Item.Get(w.reads[i])) })
	phase("get by string", len(w.refs), func(db *items.DB, i int) error { return found(db.Item.GetByRef(w.refs[i])) })
	phase("update", len(w.updates), func(db *items.DB, i int) error { return db.Item.Update(w.updates[i]) })
	phase("delete", len(w.deletes), func(db *items.DB, i int) error { return db.Item.Delete(w.deletes[i]) })
	for i, db := range dbs {
		err = errors.Join(cmp.Or(err, w.check(db, names[i] == stored)), db.Close())
	}
	return metrics, err
}

// check fails unless a table has the rows that the writes leave, and a stored one has logged every write.
func (w workload) check(db *items.DB, isStored bool) error {
	want := map[uint64]items.Item{}
	for _, row := range slices.Concat(w.inserts, w.updates) {
		want[row.ID] = row
	}
	for _, id := range w.deletes {
		delete(want, id)
	}
	if rows := db.Item.All().Collect(); len(rows) != len(want) || slices.ContainsFunc(rows, func(row items.Item) bool { return row != want[row.ID] }) {
		return errors.New("the table does not have the rows that were written")
	}
	if logged, writes := db.Stats().LastEvent, len(w.inserts)+len(w.updates)+len(w.deletes); isStored && logged < uint64(writes) {
		return fmt.Errorf("%d writes logged %d commits", writes, logged)
	}
	return nil
}

func found(_ items.Item, ok bool) error {
	if !ok {
		return wt.ErrNotFound
	}
	return nil
}
