package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/worktable/worktable/probes/internal/tables/control"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/probes/peers/internal/engines"
	wt "github.com/worktable/worktable/runtime"
)

// The metrics of the waiting suite.
const (
	writeAlone     = "write, processor time"
	besideWaiters  = "the same beside waiters"
	besideWatchers = "the same beside watchers"
	waiterBytes    = "bytes of an idle waiter"
	watcherBytes   = "bytes of an idle watcher"
	wakeUp         = "from commit to waiter"
	plainWrite     = "write on 2 goroutines"
	revisedWrite   = "the same with revisions"
	catchUp        = "catching up, a change"
	catchUpHeap    = "catching up, heap taken"
)

var waitingSuite = suite{
	name:  "waiting",
	title: "Waiting, revisions and history",
	legend: `There is a waiter, or a watcher, for each of the stated rows. One goroutine updates as many other rows, whose keys lie
between theirs. Processor time is the whole process's, garbage collection included. The bytes of a waiter are heap, less
those of a goroutine that waits on a channel. A wake-up is timed from just before the peers' Commit, and from before
WorkTable's whole Update. Catching up reads ten changes for each row with WatchFrom, from a reopened store.`,
	engines: []string{engines.WorkTable, engines.StateDB, engines.MemDB},
	steps:   []func(*meter) error{measureWaiters, measureWatchers, measureRevisions, measureCatchUp},
	report:  reportWaiting,
}

func nothing() {}

// jobs returns a table of twice the rows. The first half is for the waiters, and the second for the writer.
func (m *meter) jobs() (engines.Jobs, error) {
	rows := make([]engines.Job, 2*m.Rows)
	for n := range rows {
		rows[n].ID = m.source.ID(n)
	}
	return engines.JobTables[m.Engine](rows)
}

// timeProcessor records the processor time of a write to a row that nobody waits for.
func (m *meter) timeProcessor(name string, jobs engines.Jobs) error {
	rows := make([]engines.Job, 2*m.Ops)
	for i, n := range items.Picks(1, len(rows), m.Rows) {
		rows[i] = engines.Job{ID: m.source.ID(m.Rows + n), Step: uint64(i)}
	}
	runtime.GC()
	before := trial.ProcessorTime()
	done, err := m.timeSome(name, len(rows), 1, stride, each(rows, func(job engines.Job) error { return jobs.Put(job, nothing) }))
	if spent := trial.ProcessorTime() - before; spent > 0 {
		m.Metrics[name] = spent / float64(done)
	}
	return err
}

// An idler waits for row n until its context ends. It calls idle once it is about to.
type idler func(ctx context.Context, n int, idle func()) error

// beside runs a goroutine for each row while it calls then, and returns the heap that each took. All must
// still be waiting at the end.
func (m *meter) beside(wait idler, then func() error) (heap float64, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var idle, ended sync.WaitGroup
	idle.Add(m.Rows)
	failures, signalled := make([]error, m.Rows), make([]bool, m.Rows)
	before := trial.Heap()
	for n := range m.Rows {
		ended.Go(func() {
			signal := func() {
				if !signalled[n] {
					signalled[n] = true
					idle.Done()
				}
			}
			if err := wait(ctx, n, signal); !errors.Is(err, context.Canceled) {
				failures[n] = errors.Join(fmt.Errorf("the wait for row %d ended early", n), err)
			}
			signal()
		})
	}
	idle.Wait()
	heap = (trial.Heap() - before) / float64(m.Rows)
	err = then()
	cancel()
	ended.Wait()
	for _, failure := range failures {
		if failure != nil {
			return heap, failure
		}
	}
	return heap, err
}

// timeBeside records the time of a write beside idlers, and what each takes beyond its goroutine.
func (m *meter) timeBeside(timeName, bytesName string, jobs engines.Jobs, wait idler) error {
	// The runtime keeps the records of goroutines that have ended, so only the second of these rounds
	// finds them there, as the idlers will.
	var plain float64
	for range 2 {
		heap, err := m.beside(func(ctx context.Context, _ int, idle func()) error {
			idle()
			<-ctx.Done()
			return ctx.Err()
		}, func() error { return nil })
		if err != nil {
			return err
		}
		plain = heap
	}
	heap, err := m.beside(wait, func() error { return m.timeProcessor(timeName, jobs) })
	m.Metrics[bytesName] = heap - plain
	return err
}

func measureWaiters(m *meter) error {
	jobs, err := m.jobs()
	if err != nil {
		return err
	}
	if err := errors.Join(m.timeProcessor(writeAlone, jobs), m.timeWakeUps(jobs)); err != nil {
		return err
	}
	return m.timeBeside(besideWaiters, waiterBytes, jobs, func(ctx context.Context, n int, idle func()) error {
		return jobs.Await(ctx, m.source.ID(n), 1, idle)
	})
}

func (m *meter) timeWakeUps(jobs engines.Jobs) error {
	const (
		firstStep  = 1 << 40               // above any that the row had
		fallAsleep = 50 * time.Microsecond // from a waiter's last read until it has parked
	)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	id, latencies := m.source.ID(m.Rows), make(trial.Sample, m.Ops/100)
	for i := range latencies {
		step, sleeping, woke := firstStep+uint64(i), make(chan struct{}), make(chan error, 1)
		var committing, running time.Time
		go func() {
			asleep := sync.OnceFunc(func() { close(sleeping) })
			err := jobs.Await(ctx, id, step, asleep)
			running = time.Now()
			asleep()
			woke <- err
		}()
		<-sleeping
		for start := time.Now(); time.Since(start) < fallAsleep; {
			runtime.Gosched()
		}
		if err := jobs.Put(engines.Job{ID: id, Step: step}, func() { committing = time.Now() }); err != nil {
			return err
		}
		if err := <-woke; err != nil {
			return err
		}
		if running.Before(committing) || committing.IsZero() {
			return errors.New("a waiter returned before the commit that it waited for")
		}
		latencies[i] = float64(running.Sub(committing))
	}
	m.Metrics[wakeUp] = latencies.Median()
	return nil
}

func measureWatchers(m *meter) error {
	if m.Engine != engines.WorkTable {
		return nil
	}
	jobs, err := m.jobs()
	if err != nil {
		return err
	}
	db := jobs.(engines.WorkTableJobs).DB
	return m.timeBeside(besideWatchers, watcherBytes, jobs, func(ctx context.Context, n int, idle func()) error {
		for change, err := range db.Job.ByID().Eq(m.source.ID(n)).Watch(ctx) {
			if err != nil {
				return err
			}
			if change.Kind == wt.Synced {
				idle()
			}
		}
		return ctx.Err()
	})
}

func measureRevisions(m *meter) error {
	if m.Engine != engines.WorkTable {
		return nil
	}
	db := control.NewDB()
	for n := range m.Rows {
		_, jobErr := db.Job.Insert(control.Job{ID: m.source.ID(n)})
		if _, err := db.Doc.Insert(control.Doc{ID: m.source.ID(n)}); err != nil || jobErr != nil {
			return errors.Join(jobErr, err)
		}
	}
	ids := m.source.IDs(items.Picks(1, m.Ops/2, m.Rows))
	before := db.Doc.Revision()
	err := m.timeInTurns(len(ids), 2, map[string]span{
		plainWrite:   each(ids, func(id uint64) error { return db.Job.Update(control.Job{ID: id, Step: 1}) }),
		revisedWrite: each(ids, func(id uint64) error { return db.Doc.Update(control.Doc{ID: id, Step: 1}) }),
	})
	if given := db.Doc.Revision() - before; err == nil && given != uint64(len(ids)) {
		err = fmt.Errorf("%d updates got %d revisions", len(ids), given)
	}
	return err
}

// writeHistory leaves a closed store that has seen so many changes after the revision that it returns.
func (m *meter) writeHistory(changes int) (from uint64, err error) {
	db, err := control.OpenDB(m.Dir, wt.WithSyncInterval(time.Second))
	if err != nil {
		return 0, err
	}
	from = db.Event.Revision()
	for i := 0; i < changes && err == nil; i++ {
		_, err = db.Event.Upsert(control.Event{ID: m.source.ID(i % m.Rows), Step: uint64(i)})
	}
	return from, errors.Join(err, db.Close())
}

func measureCatchUp(m *meter) (err error) {
	if m.Engine != engines.WorkTable {
		return nil
	}
	changes := 10 * m.Rows
	from, err := m.writeHistory(changes)
	if err != nil {
		return err
	}
	db, err := control.OpenDB(m.Dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	read := func(visit func(seen int)) error {
		seen := 0
		for change, err := range db.Event.All().WatchFrom(context.Background(), from) {
			if err != nil {
				return err
			}
			if change.Kind == wt.Synced {
				break
			}
			if change.New.Step != uint64(seen) {
				return fmt.Errorf("change %d has step %d", seen, change.New.Step)
			}
			seen++
			visit(seen)
		}
		if seen != changes {
			return fmt.Errorf("caught up after %d changes of %d", seen, changes)
		}
		return nil
	}
	if err := m.timeAll(catchUp, changes, func(_, _ int) error { return read(func(int) {}) }); err != nil {
		return err
	}
	idle := trial.Heap()
	return read(func(seen int) {
		if seen%m.Rows == 1 {
			m.Metrics[catchUpHeap] = max(m.Metrics[catchUpHeap], trial.Heap()-idle)
		}
	})
}

func reportWaiting(w io.Writer, o outcome) {
	lines := timeLines(writeAlone, besideWaiters, besideWatchers, wakeUp, plainWrite, revisedWrite, catchUp)
	o.printFigures(w, append(lines, line{waiterBytes, trial.Bytes}, line{watcherBytes, trial.Bytes}, line{catchUpHeap, trial.Bytes}))
	printTargets(w, [][]string{
		{"a write beside waiters, over one beside none", trial.AtMost(o.ours(besideWaiters)/o.ours(writeAlone), 2, trial.Times)},
		{"a write beside watchers, over one beside none", trial.AtMost(o.ours(besideWatchers)/o.ours(writeAlone), 2, trial.Times)},
		{wakeUp, o.speed(wakeUp, engines.WorkTable, engines.StateDB, 1)},
		{waiterBytes, trial.AtMost(o.ours(waiterBytes), 1024, trial.Bytes)},
		{"a write with revisions, over one without", trial.AtMost(o.ours(revisedWrite)/o.ours(plainWrite), 1.3, trial.Times)},
		{"catching up, millions of changes a second", trial.AtLeast(1000/o.ours(catchUp), 1, trial.Number)},
	})
}
