package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
	wt "github.com/worktable/worktable/runtime"
)

// A company is what a writer has beside it. begin sets it up for a phase of so many writes, and returns what
// ends it. That fails if the company was not there throughout.
type company struct {
	name  string
	keeps float64 // the share of its speed that the writer must keep, or 0 if there is no target
	begin func(db *DB, writes int) (end func() error)
}

var companies = []company{
	{"a fresh database", 0, func(*DB, int) func() error { return func() error { return nil } }},
	{"a view open", 0.8, func(db *DB, _ int) func() error {
		view, before := db.View(), digests(db.Item.All())
		return func() error {
			defer view.Close()
			if digests(view.Item.All()) != before || digests(db.Item.All()) == before {
				return errors.New("the view has changed, or the table has not")
			}
			return nil
		}
	}},
	{"a watcher of every row", 0, func(db *DB, writes int) func() error { return watch(db.Item.All(), writes) }},
	{"neither, after both; another table watched", 0.95, func(db *DB, _ int) func() error {
		db.View().Close()
		err := watch(db.Item.All().Where(func(Item) bool { return false }), 0)()
		end := watch(db.Notice.All(), 0)
		return func() error { return errors.Join(err, end()) }
	}},
}

func digests(query wt.Query[Item]) (sum uint64) {
	for row := range query.Rows() {
		sum += (*items.Item)(&row).Digest()
	}
	return sum
}

// patience is how long a watcher may take to see the last write.
const patience = time.Minute

// watch follows a query on a goroutine of its own, and returns once the watcher has caught up. end waits
// until it has seen so many changes after that.
func watch[Row any](query wt.Query[Row], changes int) (end func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	synced, seen, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var failure error
	go func() {
		defer close(ended)
		left := -1 // until it has caught up
		for change, err := range query.Watch(ctx) {
			switch {
			case err != nil:
				if !errors.Is(err, context.Canceled) {
					failure = err
				}
				return
			case change.Kind == wt.Synced:
				left = changes
				close(synced)
			case left >= 0:
				left--
			}
			if left == 0 {
				close(seen)
			}
		}
	}()
	select {
	case <-synced:
	case <-ended:
	}
	return func() (err error) {
		select {
		case <-seen:
		case <-ended:
		case <-time.After(patience):
			err = fmt.Errorf("the watcher has not seen all %d changes", changes)
		}
		cancel()
		<-ended
		return cmp.Or(failure, err)
	}
}

var writes = []string{"update", "insert", "delete"}

func probeWriters(w io.Writer, s sizes) error {
	rows := int(s.writerRows)
	updates := source.Revised(items.Picks(1, rows, rows), 1)
	for i := range updates {
		updates[i].Price += uint64(i) // so that a second update of a row changes it too
	}
	inserts := source.Rows(rows, rows+(rows+1)/2)
	deletes := source.IDs(items.Distinct(2, len(inserts), rows))

	var contenders []trial.Contender
	lagged := 0
	for _, beside := range companies {
		contenders = append(contenders, trial.Contender{Name: beside.name, Run: func() (trial.Metrics, error) {
			db, err := filled(rows)
			metrics := trial.Metrics{}
			phase := func(name string, ops int, write func(i int) error) {
				if err != nil {
					return
				}
				end := beside.begin(db, ops)
				runtime.GC()
				metrics[name] = trial.PerOp(ops, func() {
					for i := 0; i < ops && err == nil; i++ {
						err = write(i)
					}
				})
				if ended := end(); errors.Is(ended, wt.ErrLagged) {
					lagged++
					delete(metrics, name)
				} else {
					err = errors.Join(err, ended)
				}
			}
			phase("update", len(updates), func(i int) error { return db.Item.Update(Item(updates[i])) })
			phase("insert", len(inserts), func(i int) error {
				_, err := db.Item.Insert(Item(inserts[i]))
				return err
			})
			phase("delete", len(deletes), func(i int) error { return db.Item.Delete(deletes[i]) })
			return metrics, err
		}})
	}
	results, err := trial.Run(s.trials, contenders...)
	if err != nil {
		return err
	}

	fmt.Fprintf(w, "### One writer, %s rows\n\n", trial.Count(rows))
	fmt.Fprint(w, "Each phase has a new view, so most updates and all deletes replace a version that the view must keep.\n\n")
	table := trial.NewTable("", "beside", "time", "speed kept")
	for _, write := range writes {
		for _, beside := range companies {
			got := results[beside.name][write]
			share := trial.Ratio(results[companies[0].name][write], got)
			kept := trial.Percent(share)
			if beside.keeps > 0 {
				kept = trial.AtLeast(share, beside.keeps, trial.Percent)
			}
			table.Add(write, beside.name, got.Format(trial.Nanos), kept)
		}
	}
	table.Print(w)
	if lagged > 0 {
		fmt.Fprintf(w, "Phases left out because the watcher fell behind and ended: %d.\n", lagged)
	}
	return nil
}
