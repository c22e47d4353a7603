package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

const loadBatch = 10_000

// insert adds the first rows of the source in batches, and returns the time that the table took.
func insert(db *items.DB, rows int) (took time.Duration, err error) {
	for from := 0; from < rows && err == nil; from += loadBatch {
		batch := source.Rows(from, min(from+loadBatch, rows))
		start := time.Now()
		_, err = db.Item.InsertMany(batch)
		took += time.Since(start)
	}
	return took, err
}

func wantRows(db *items.DB, want int) error {
	if got := db.Item.Len(); got != want {
		return fmt.Errorf("%w: the table has %d rows, want %d", errNoWork, got, want)
	}
	return nil
}

// load makes the store with the default settings, and reports what a checkpoint leaves.
func (p *probe) load() error {
	var inserting, opening time.Duration
	var start time.Time
	err := p.with(func(db *items.DB) (err error) {
		inserting, err = insert(db, p.rows)
		start = time.Now()
		return err
	})
	if err != nil {
		return err
	}
	closing := time.Since(start)
	trial.Heap()
	start = time.Now()
	db, err := items.OpenDB(p.dir)
	if err != nil {
		return err
	}
	opening = time.Since(start)
	if err := errors.Join(wantRows(db, p.rows), db.Checkpoint(context.Background()), db.Close()); err != nil {
		return err
	}
	fmt.Fprintf(p.out, "### A new store of %s rows of %d bytes\n\nInserting them, synced in batches of %s, took %s.\n",
		trial.Count(p.rows), rowBytes, trial.Count(loadBatch), trial.Nanos(float64(inserting)))
	fmt.Fprintf(p.out, "Close: %s\nClose and the next open: %s\n\nAfter a checkpoint:\n\n",
		trial.AtMost(float64(closing), 2e9, trial.Nanos), trial.Nanos(float64(closing+opening)))
	table := trial.NewTable("files", "size", "a row")
	for _, kind := range [][2]string{{"pages", "*.wtseg"}, {"page directory", "*.wtdir"}, {"indexes", "*.wtidx"}, {"log", "*.log"}, {"all", "*"}} {
		if p.fresh, err = p.diskBytes(kind[1]); err != nil {
			return err
		}
		table.Add(kind[0], trial.Bytes(p.fresh), trial.Bytes(p.fresh/float64(p.rows)))
	}
	table.Print(p.out)
	return nil
}

func (p *probe) reopen() error {
	var took trial.Sample
	for range p.trials {
		trial.Heap()
		start := time.Now()
		db, err := items.OpenDB(p.dir)
		if err != nil {
			return err
		}
		took = append(took, float64(time.Since(start)))
		last := source.Row(p.rows-1, 0)
		if got, _ := db.Item.GetByRef(last.Ref); got.ID != last.ID || db.Item.Len() != p.rows {
			err = fmt.Errorf("reopened with %d rows, the last of them %+v", db.Item.Len(), got)
		}
		if err := errors.Join(err, db.Close()); err != nil {
			return err
		}
	}
	fmt.Fprintf(p.out, "Reopening after a checkpoint, with the files in the page cache: %s.\n\n", took.Format(trial.Nanos))
	return nil
}

var errNoWork = errors.New("the work that was timed did not happen")

// cost runs a job and returns its time, and the bytes that it wrote and allocated. It fails if that wrote nothing.
func cost(db *items.DB, job func(context.Context) error) (trial.Metrics, error) {
	written := db.Stats().BytesWritten
	_, before := trial.Allocated()
	start := time.Now()
	err := job(context.Background())
	took := time.Since(start)
	_, after := trial.Allocated()
	if written = db.Stats().BytesWritten - written; written == 0 && err == nil {
		err = fmt.Errorf("%w: the job wrote nothing", errNoWork)
	}
	return trial.Metrics{"time": float64(took), "allocated": after - before, "written": float64(written)}, err
}

func (p *probe) checkpoint() error {
	return p.with(func(db *items.DB) error {
		if err := db.Checkpoint(context.Background()); err != nil {
			return err
		}
		after := func(name string, change func(*items.Item)) trial.Contender {
			return trial.Contender{Name: name, Run: func() (trial.Metrics, error) {
				if err := p.modify(db, 100, change); err != nil {
					return nil, err
				}
				return cost(db, db.Checkpoint)
			}}
		}
		contenders := []trial.Contender{
			after("no key", reprice),
			after("the non-unique key", func(item *items.Item) { item.Group++ }),
			after("the unique string", func(item *items.Item) { item.Ref = otherRef(item.Ref) }),
		}
		results, err := trial.Run(checkpointsPerTrial*p.trials, contenders...)
		if err != nil {
			return err
		}
		fmt.Fprint(p.out, "### A checkpoint after 100 random updates\n\n")
		table := trial.NewTable("they move", "time", "allocated", "written", "most written", "share of the store")
		for _, c := range contenders {
			r := results[c.Name]
			table.Add(c.Name, trial.Nanos(r["time"].Median()), trial.Bytes(r["allocated"].Median()), trial.Bytes(r["written"].Median()),
				trial.Bytes(r["written"].Quantile(1)), trial.AtMost(r["written"].Median()/p.fresh, p.checkpointBound(), trial.Percent))
		}
		table.Print(p.out)
		return p.restoreRefs(db)
	}, tuned(persist.Tuning{Manual: true}))
}

// checkpointsPerTrial is enough that some join files of changes, or write a page directory whole.
const checkpointsPerTrial = 4

func (p *probe) checkpointBound() float64 {
	if p.rows >= 10_000_000 {
		return 0.002
	}
	return 0.01
}

// otherRef moves a reference out of the source's hexadecimal ones, or back.
func otherRef(ref string) string { return string([]byte{ref[0] ^ 0x80}) + ref[1:] }

// restoreRefs takes back what otherRef did, since other parts overwrite rows with the source's.
func (p *probe) restoreRefs(db *items.DB) error {
	for _, item := range slices.Collect(db.Item.ByRef().Ge("\x80").Rows()) {
		item.Ref = otherRef(item.Ref)
		if err := db.Item.Update(item); err != nil {
			return err
		}
	}
	return db.Checkpoint(context.Background())
}
