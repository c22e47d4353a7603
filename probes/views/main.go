// Views measures what views and watchers cost: the time to take a view, the memory that views hold under
// a stream of updates, the speed of writers beside them, and reads that pass over changes that they cannot see.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

//go:generate go tool worktablegen

// An Item is the probes' usual row, with three indexes.
type Item items.Item

// A Notice is a row of a second table, for a watcher that has no interest in the first.
type Notice struct {
	ID uint64 `wt:"pk,persist=false"`
}

const smallRows = 1000

type sizes struct {
	largeRows, views, updates, writerRows, changes trial.Size
	trials                                         int
}

func main() {
	s := sizes{largeRows: 1_000_000, views: 500_000, updates: 10_000_000, writerRows: 200_000, changes: 500_000}
	flag.Var(&s.largeRows, "rows", "rows in the large table that views are taken of")
	flag.Var(&s.views, "views", "views taken in a trial")
	flag.Var(&s.updates, "updates", "updates under the old view")
	flag.Var(&s.writerRows, "writer-rows", "rows in the writers' table")
	flag.Var(&s.changes, "changes", "inserts or deletes that a read must pass over")
	cliffsOnly := flag.Bool("cliffs", false, "measure only the reads that pass over changes")
	flag.IntVar(&s.trials, "trials", 7, "trials of each case")
	flag.Parse()
	log.SetFlags(0)
	probe := run
	if *cliffsOnly {
		probe = probeCliffs
	}
	if err := probe(os.Stdout, s); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, s sizes) error {
	fmt.Fprintf(w, "%s\n\n", trial.Machine())
	for _, probe := range []func(io.Writer, sizes) error{probeCost, probeHeap, probeWriters, probeCliffs} {
		if err := probe(w, s); err != nil {
			return err
		}
	}
	return nil
}

var source items.Source

func filled(rows int) (*DB, error) {
	db := NewDB()
	for n := range rows {
		if _, err := db.Item.Insert(Item(source.Row(n, 0))); err != nil {
			return nil, err
		}
	}
	return db, nil
}

func probeCost(w io.Writer, s sizes) error {
	var contenders []trial.Contender
	for _, rows := range []int{smallRows, int(s.largeRows)} {
		db, err := filled(rows)
		if err != nil {
			return err
		}
		contenders = append(contenders, trial.Contender{Name: trial.Count(rows), Run: func() (trial.Metrics, error) {
			views := float64(s.views)
			objectsBefore, bytesBefore := trial.Allocated()
			nanos := trial.PerOp(int(s.views), func() {
				for range s.views {
					db.View().Close()
				}
			})
			objects, bytes := trial.Allocated()
			view := db.View()
			defer view.Close()
			if got, open := view.Item.Len(), db.Stats().OpenViews; got != rows || open != 1 {
				return nil, fmt.Errorf("a view has %d of %d rows, and %d views are open", got, rows, open)
			}
			return trial.Metrics{"time": nanos, "objects": (objects - objectsBefore) / views, "bytes": (bytes - bytesBefore) / views}, nil
		}})
	}
	results, err := trial.Run(s.trials, contenders...)
	if err != nil {
		return err
	}

	fmt.Fprint(w, "### Taking and closing a view\n\n")
	small, large := results[contenders[0].Name], results[contenders[1].Name]
	table := trial.NewTable("", contenders[0].Name+" rows", contenders[1].Name+" rows", "large over small")
	line := func(label, metric string, unit trial.Unit, bound float64) {
		table.Add(label, small[metric].Format(unit), large[metric].Format(unit),
			trial.AtMost(trial.Ratio(large[metric], small[metric]), bound, trial.Times))
	}
	line("time", "time", trial.Nanos, 1.5)
	line("allocations", "objects", trial.Number, 1.01)
	line("bytes allocated", "bytes", trial.Bytes, 1.01)
	table.Print(w)
	return nil
}
