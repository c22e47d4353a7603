// Soak runs a stored table of steady size through inserts, updates, deletes, views and reopens, and reports
// the heap and the disk in each quarter of the run. Neither may creep up.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"runtime/metrics"
	"time"

	"github.com/worktable/worktable/probes/internal/trial"
)

const (
	quarters          = 4
	samplesPerQuarter = 500
	// flat is how far a later quarter may lie above the second. The first starts from a new store, which
	// has no log, dead pages or freed nodes yet.
	flat = 1.1
)

func main() {
	rows, operations := trial.Size(500_000), trial.Size(20_000_000)
	flag.Var(&rows, "rows", "rows in the table")
	flag.Var(&operations, "ops", "operations in all")
	reopens := flag.Int("reopens", 1, "reopens in each quarter")
	dir := flag.String("dir", "", "where to make the store (default: the temporary directory)")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, *dir, int(rows), int(operations), *reopens); err != nil {
		log.Fatal(err)
	}
}

// A quarter is the samples of a quarter of the run.
type quarter struct {
	heap, disk trial.Sample
	took       time.Duration
}

func run(out io.Writer, parent string, rows, operations, reopens int) (err error) {
	batch := operations / (quarters * samplesPerQuarter)
	if batch < 1 || reopens < 0 || reopens > samplesPerQuarter {
		return fmt.Errorf("it takes at least %d operations, and 0 to %d reopens", quarters*samplesPerQuarter, samplesPerQuarter)
	}
	dir, err := os.MkdirTemp(parent, "soak-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	w, err := newWorkload(dir, rows)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	var results [quarters]quarter
	for i := range results {
		if results[i], err = w.soak(batch, reopens); err != nil {
			return err
		}
	}
	if err := errors.Join(w.check(), w.db.Verify(context.Background())); err != nil {
		return err
	}
	fmt.Fprintf(out, "%s\n\n### %s operations on about %s rows, and %d reopens\n\n%s\n\n",
		trial.Machine(), trial.Count(batch*quarters*samplesPerQuarter), trial.Count(rows), w.reopens, legend)
	report(out, results)
	return nil
}

const legend = "Heap is what garbage collections found alive, and disk the size of the directory. Every read, and the whole\ntable after each reopen, agreed with a model."

// soak runs one quarter.
func (w *workload) soak(batch, reopens int) (q quarter, err error) {
	start := time.Now()
	for sample := range samplesPerQuarter {
		for range batch {
			if err := w.operate(); err != nil {
				return q, err
			}
		}
		disk, err := diskBytes(w.dir)
		if err != nil {
			return q, err
		}
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(heap)
		q.heap, q.disk = append(q.heap, float64(heap[0].Value.Uint64())), append(q.disk, disk)
		// Reopens are evenly spaced, and none is at the start or end of a quarter.
		if before := sample*reopens + samplesPerQuarter/2; before/samplesPerQuarter < (before+reopens)/samplesPerQuarter {
			if err := w.reopen(); err != nil {
				return q, err
			}
		}
	}
	q.took = time.Since(start)
	return q, nil
}

func diskBytes(dir string) (total float64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			total += float64(info.Size())
		} else if !errors.Is(err, fs.ErrNotExist) { // the store may have just deleted it
			return 0, err
		}
	}
	return total, err
}

func report(out io.Writer, results [quarters]quarter) {
	table := trial.NewTable("quarter", "median heap", "most heap", "median disk", "most disk", "time")
	for i, q := range results {
		table.Add(fmt.Sprint(i+1), trial.Bytes(q.heap.Median()), trial.Bytes(q.heap.Quantile(1)),
			trial.Bytes(q.disk.Median()), trial.Bytes(q.disk.Quantile(1)), trial.Nanos(float64(q.took)))
	}
	table.Print(out)
	second, last := results[1], results[quarters-1]
	fmt.Fprintf(out, "The last quarter's median against the second's\nheap: %s\ndisk: %s\n",
		trial.AtMost(trial.Ratio(last.heap, second.heap), flat, trial.Times), trial.AtMost(trial.Ratio(last.disk, second.disk), flat, trial.Times))
}
