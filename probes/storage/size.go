package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

// load makes the store with the default settings, and reports what Close leaves.
func (p *probe) load() error {
	const batch = 10_000
	var inserting time.Duration
	var closing time.Time
	err := p.with(func(db *items.DB) error {
		for from := 0; from < p.rows; from += batch {
			rows := source.Rows(from, min(from+batch, p.rows))
			start := time.Now()
			if _, err := db.Item.InsertMany(rows); err != nil {
				return err
			}
			inserting += time.Since(start)
		}
		closing = time.Now()
		return nil
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(p.out, "### A new store of %s rows of %d bytes\n\nInserting them, synced in batches of %s, took %s, and Close %s.\n\n",
		trial.Count(p.rows), rowBytes, trial.Count(batch), trial.Nanos(float64(inserting)), trial.Nanos(float64(time.Since(closing))))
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
	fmt.Fprintf(p.out, "Reopening, with the files in the page cache: %s.\n\n", took.Format(trial.Nanos))
	return nil
}

// cost runs a job and returns its time, and the bytes that it wrote and allocated.
func cost(db *items.DB, job func(context.Context) error) (trial.Metrics, error) {
	written := db.Stats().BytesWritten
	_, before := trial.Allocated()
	start := time.Now()
	err := job(context.Background())
	took := time.Since(start)
	_, after := trial.Allocated()
	return trial.Metrics{"time": float64(took), "allocated": after - before, "written": float64(db.Stats().BytesWritten - written)}, err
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
		contenders := []trial.Contender{after("no key", reprice), after("the non-unique key", func(item *items.Item) { item.Group++ })}
		results, err := trial.Run(p.trials, contenders...)
		if err != nil {
			return err
		}
		fmt.Fprint(p.out, "### A checkpoint after 100 random updates\n\n")
		table := trial.NewTable("they move", "time", "allocated", "written")
		for _, c := range contenders {
			r := results[c.Name]
			table.Add(c.Name, r["time"].Format(trial.Nanos), r["allocated"].Format(trial.Bytes), r["written"].Format(trial.Bytes))
		}
		table.Print(p.out)
		share := results["no key"]["written"].Median() / p.fresh
		fmt.Fprintf(p.out, "Share of the store written when no key moves: %s\n\n", trial.AtMost(share, 0.02, trial.Percent))
		return nil
	})
}
