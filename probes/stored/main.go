// Stored measures a stored table beside a memory-only one: point reads, and the caller's side of a write
// under WithSyncInterval.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"runtime"
	"time"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
	wt "github.com/worktable/worktable/runtime"
)

const (
	memory  = "memory-only"
	logged  = "stored, log alone"
	stored  = "stored"
	allowed = 1.2  // how much longer a stored table's write may take
	alike   = 1.05 // the ratio up to which reads count as indistinguishable
)

const legend = `One goroutine; a table with three indexes; uniformly random access. Both stored tables sync every 10 ms in the
background. "Stored" checkpoints as it does by default, on whichever core is free; "log alone" never starts one.
Reads are timed once the background work is done.`

func main() {
	rows := trial.Size(300_000)
	flag.Var(&rows, "rows", "rows in the table, and operations of each kind")
	trials := flag.Int("trials", 7, "trials of each table")
	dir := flag.String("dir", os.TempDir(), "directory on the disk to measure")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, int(rows), *trials, *dir); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, rows, trials int, parent string) error {
	work := newWorkload(rows)
	onDisk := func(options ...wt.Option) func() (trial.Metrics, error) {
		return func() (metrics trial.Metrics, err error) {
			dir, err := os.MkdirTemp(parent, "worktable-stored-")
			if err != nil {
				return nil, err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
			db, err := items.OpenDB(dir, append(options, wt.WithSyncInterval(10*time.Millisecond))...)
			if err != nil {
				return nil, err
			}
			return work.measure(db)
		}
	}
	results, err := trial.Run(trials,
		trial.Contender{Name: memory, Run: func() (trial.Metrics, error) { return work.measure(items.NewDB()) }},
		trial.Contender{Name: logged, Run: onDisk(wt.WithCheckpointBytes(math.MaxInt64 / 64))},
		trial.Contender{Name: stored, Run: onDisk()},
	)
	if err != nil {
		return err
	}

	fmt.Fprintf(w, "%s\n\n%s\n\n### %s rows\n\nTrials: %d.\n\n", trial.Machine(), legend, trial.Count(rows), trials)
	table := trial.NewTable("", "table", "time", memory, "difference", "ratio")
	for _, metric := range []struct {
		name  string
		bound float64
	}{{"get", alike}, {"get by string", alike}, {"insert", allowed}, {"update", allowed}, {"delete", allowed}} {
		for _, name := range []string{logged, stored} {
			got, base := results[name][metric.name], results[memory][metric.name]
			table.Add(metric.name, name, got.Format(trial.Nanos), base.Format(trial.Nanos),
				trial.Nanos(got.Median()-base.Median()), trial.AtMost(trial.Ratio(got, base), metric.bound, trial.Times))
		}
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

func (w workload) measure(db *items.DB) (trial.Metrics, error) {
	metrics, table := trial.Metrics{}, db.Item
	var err error
	phase := func(name string, ops int, perform func(i int) error) {
		// No phase is charged for what the one before left behind.
		if err = errors.Join(err, db.Checkpoint(context.Background())); err != nil {
			return
		}
		runtime.GC()
		metrics[name] = trial.PerOp(ops, func() {
			for i := 0; i < ops && err == nil; i++ {
				err = perform(i)
			}
		})
	}
	phase("insert", len(w.inserts), func(i int) error {
		_, err := table.Insert(w.inserts[i])
		return err
	})
	phase("get", len(w.reads), func(i int) error { return found(table.Get(w.reads[i])) })
	phase("get by string", len(w.refs), func(i int) error { return found(table.GetByRef(w.refs[i])) })
	phase("update", len(w.updates), func(i int) error { return table.Update(w.updates[i]) })
	phase("delete", len(w.deletes), func(i int) error { return table.Delete(w.deletes[i]) })
	return metrics, errors.Join(err, db.Close())
}

func found(_ items.Item, ok bool) error {
	if !ok {
		return wt.ErrNotFound
	}
	return nil
}
