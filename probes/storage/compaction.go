package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

// fragment leaves dead pages in every segment, so that a compaction has to move all live ones.
func (p *probe) fragment(db *items.DB) error {
	// Or the checkpoint below might rewrite all that an earlier part left in the log, and leave no dead page.
	if err := db.Compact(context.Background()); err != nil {
		return err
	}
	if err := p.modify(db, p.rows/400+1, reprice); err != nil {
		return err
	}
	return db.Checkpoint(context.Background())
}

// compact fails if the compaction found nothing to merge.
func compact(ctx context.Context, db *items.DB) error {
	before := db.Stats().Compactions
	err := db.Compact(ctx)
	if err == nil && db.Stats().Compactions == before {
		err = fmt.Errorf("%w: the compaction merged nothing", errNoWork)
	}
	return err
}

// commitsDuring times the synced commits of one writer for as long as a job runs.
func commitsDuring(db *items.DB, job func() error) (latencies trial.Sample, err error) {
	var done atomic.Bool
	result := make(chan error)
	go func() {
		err := job()
		done.Store(true)
		result <- err
	}()
	for row := source.Row(0, 0); err == nil && (!done.Load() || len(latencies) == 0); row.Price++ {
		start := time.Now()
		err = db.Item.Update(row)
		latencies = append(latencies, float64(time.Since(start)))
	}
	return latencies, errors.Join(err, <-result)
}

// compaction has no background work, so that only the compaction that it asks for runs.
func (p *probe) compaction() error {
	return p.with(func(db *items.DB) error {
		var idle, busy trial.Sample
		for range p.trials {
			if err := p.fragment(db); err != nil {
				return err
			}
			trial.Heap()
			start := time.Now()
			during, err := commitsDuring(db, func() error { return compact(context.Background(), db) })
			if err != nil {
				return err
			}
			took := time.Since(start)
			without, err := commitsDuring(db, func() error { time.Sleep(took); return nil })
			if err != nil {
				return err
			}
			idle, busy = append(idle, without...), append(busy, during...)
		}
		fmt.Fprint(p.out, "### One writer's synced commits, and a full compaction\n\n")
		table := trial.NewTable("store", "commits", "median", "p99", "longest")
		add := func(name string, s trial.Sample) {
			table.Add(name, trial.Count(len(s)), trial.Nanos(s.Median()), trial.Nanos(s.Quantile(0.99)), trial.Nanos(s.Quantile(1)))
		}
		add("idle", idle)
		add("compacting", busy)
		table.Print(p.out)
		fmt.Fprintf(p.out, "p99 against idle: %s\n\n", trial.AtMost(busy.Quantile(0.99)/idle.Quantile(0.99), 1.25, trial.Times))
		return p.compactAlone(db)
	}, tuned(persist.Tuning{Manual: true}))
}

func (p *probe) compactAlone(db *items.DB) error {
	if err := p.fragment(db); err != nil {
		return err
	}
	alone, err := cost(db, func(ctx context.Context) error { return compact(ctx, db) })
	if err != nil {
		return err
	}
	disk, err := p.diskBytes("*")
	fmt.Fprintf(p.out, "With no writer, it wrote %s in %s and allocated %s in all.\nThe disk afterwards against a new store: %s\n\n",
		trial.Bytes(alone["written"]), trial.Nanos(alone["time"]), trial.Bytes(alone["allocated"]), trial.AtMost(disk/p.fresh, 1.3, trial.Times))
	return err
}
