package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/worktable/worktable/probes/internal/trial"
)

const (
	visibleRows = 100
	cliffTarget = 20 // times the read with nothing in its way
)

// probeCliffs times reads that have many changes in their way, none of which they may see.
func probeCliffs(w io.Writer, s sizes) error {
	changes := int(s.changes)
	fmt.Fprintf(w, "### Reads that pass over %s changes\n\n", trial.Count(changes))
	table := trial.NewTable("", "Nothing in the way", "First call", "Later calls", "Ratio of later calls")
	for _, cliff := range []struct {
		title   string
		measure func(changes int) (free, hindered calls, err error)
	}{
		{"Desc().First() on a view, after inserts", lastOfOldView},
		{"First() beside an open transaction's inserts", firstBesideTransaction},
	} {
		free, hindered, err := cliff.measure(changes)
		if err != nil {
			return fmt.Errorf("%s: %w", cliff.title, err)
		}
		table.Add(cliff.title, trial.Nanos(free.later), trial.Nanos(hindered.first), trial.Nanos(hindered.later),
			trial.AtMost(hindered.later/free.later, cliffTarget, trial.Times))
	}
	table.Print(w)
	return getAfterDeletes(w, changes)
}

// calls is the time of a read's first call, and the mean of those after it.
type calls struct{ first, later float64 }

// timeCalls repeats a read that must give the row with a number.
func timeCalls(want int, read func() (Item, bool)) (c calls, err error) {
	check := func() {
		if row, _ := read(); row.ID != source.ID(want) {
			err = fmt.Errorf("read row %d, want %d", row.ID, source.ID(want))
		}
	}
	c.first = trial.PerOp(1, check)
	start, count := time.Now(), 0
	for batch := 1; time.Since(start) < 20*time.Millisecond || count == 0; batch *= 2 {
		for range batch {
			check()
		}
		count += batch
	}
	c.later = float64(time.Since(start)) / float64(count)
	return c, err
}

func insertRows(insert func(Item) (uint64, error), from, to int) error {
	for n := from; n < to; n++ {
		if _, err := insert(Item(source.Row(n, 0))); err != nil {
			return err
		}
	}
	return nil
}

func lastOfOldView(changes int) (free, hindered calls, err error) {
	db, err := filled(visibleRows)
	if err != nil {
		return free, hindered, err
	}
	view := db.View()
	defer view.Close()
	if err := insertRows(db.Item.Insert, visibleRows, visibleRows+changes); err != nil {
		return free, hindered, err
	}
	hindered, viewErr := timeCalls(visibleRows-1, func() (Item, bool) { return view.Item.ByID().Desc().First() })
	free, err = timeCalls(visibleRows+changes-1, func() (Item, bool) { return db.Item.ByID().Desc().First() })
	return free, hindered, errors.Join(viewErr, err)
}

func firstBesideTransaction(changes int) (free, hindered calls, err error) {
	db := NewDB()
	if err := insertRows(db.Item.Insert, changes, changes+visibleRows); err != nil {
		return free, hindered, err
	}
	first := func() (Item, bool) { return db.Item.ByID().First() }
	if free, err = timeCalls(changes, first); err != nil {
		return free, hindered, err
	}
	err = db.Update(func(tx *DBTx) error {
		if err := insertRows(tx.Item.Insert, 0, changes); err != nil {
			return err
		}
		done := make(chan error)
		go func() {
			var err error
			hindered, err = timeCalls(changes, first)
			done <- err
		}()
		return <-done
	})
	return free, hindered, err
}

// getAfterDeletes looks for any one call that pays for all the deletes, on either side.
func getAfterDeletes(w io.Writer, changes int) error {
	db, err := filled(changes)
	if err != nil {
		return err
	}
	view := db.View()
	deletes := make(trial.Sample, changes)
	for n := range deletes {
		deletes[n] = trial.PerOp(1, func() { err = db.Item.Delete(source.ID(n)) })
		if err != nil {
			return err
		}
	}
	table := trial.NewTable("On a view, after deletes", "Time", "Allocated")
	once := func(title string, call func() bool) {
		_, before := trial.Allocated()
		var ok bool
		nanos := trial.PerOp(1, func() { ok = call() })
		_, after := trial.Allocated()
		table.Add(title, trial.Nanos(nanos), trial.Bytes(after-before))
		if !ok {
			err = fmt.Errorf("%s found no row", title)
		}
	}
	middle := source.Row(changes/2, 0)
	once("The first Get", func() bool { _, ok := view.Item.Get(middle.ID); return ok })
	once("The first GetByRef", func() bool { _, ok := view.Item.GetByRef(middle.Ref); return ok })
	once("The first query", func() bool { _, ok := view.Item.ByGroup().First(); return ok })
	once("Close", func() bool { view.Close(); return true })
	table.Add("The median delete", trial.Nanos(deletes.Median()))
	table.Add("The longest delete", trial.Nanos(deletes.Quantile(1)))
	table.Print(w)
	return err
}
