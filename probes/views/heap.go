package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

const (
	updatesPerShortView = 100
	heapSamples         = 10
)

// probeHeap updates a small table under one old view and a stream of short ones. The short views overlap,
// so there is never a moment with only the old one open.
func probeHeap(w io.Writer, s sizes) error {
	db, err := filled(smallRows)
	if err != nil {
		return err
	}
	rows, picks := source.Rows(0, smallRows), items.Picks(1, 1<<16, smallRows)
	old, short := db.View(), db.View()
	defer old.Close()

	table := trial.NewTable("updates", "heap", "retained versions")
	var (
		heaps   []float64
		updates int
	)
	for sample := 1; sample <= heapSamples; sample++ {
		for ; updates < int(s.updates)*sample/heapSamples; updates++ {
			if updates%updatesPerShortView == 0 {
				next := db.View()
				short.Close()
				short = next
			}
			row := Item(rows[picks[updates%len(picks)]])
			row.Price += uint64(updates) + 1
			if err := db.Item.Update(row); err != nil {
				return err
			}
		}
		heaps = append(heaps, trial.Heap())
		table.Add(trial.Count(updates), trial.Bytes(heaps[sample-1]), trial.Count(db.Stats().RetainedVersions))
	}
	runtime.KeepAlive(picks)
	short.Close()
	if !slices.EqualFunc(old.Item.All().Collect(), rows, func(got Item, want items.Item) bool { return got == Item(want) }) {
		return fmt.Errorf("the old view changed during %d updates", updates)
	}

	fmt.Fprintf(w, "### One old view, a new short one every %d updates, and %s rows\n\n", updatesPerShortView, trial.Count(smallRows))
	table.Print(w)
	fmt.Fprintf(w, "The largest heap over the first: %s.\n\n", trial.AtMost(slices.Max(heaps)/heaps[0], 1.05, trial.Times))
	return nil
}
