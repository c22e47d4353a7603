package main

import (
	"io"
	"math"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

// The metrics of the memory suite. The disk suite shares the reads.
const (
	insert      = "insert"
	update      = "update"
	remove      = "delete"
	getByID     = "get"
	getByRef    = "get by string"
	scan        = "scan of 100"
	mixed       = "reads and updates"
	rowBytes    = "bytes a row"
	collection  = "GC cycle"
	allocations = ", allocations"
)

const scanLength = 100

var memorySuite = suite{
	name:  "memory",
	title: "In memory",
	legend: `A row has a uint64 primary key, a unique string of 16 random hexadecimal digits, a non-unique uint64 with
10,000 values, two more numbers and a random 32-byte string. Access is uniformly random, and every write is its own
commit. Dense keys are inserted in order. An update passes a whole row with one unindexed field changed. At most a
quarter of the rows are deleted. "Reads and updates" is half of each, on 2 goroutines, as elapsed time over operations.
worktable-hash has backend=hash on the unique string. Latencies include one reading of the clock. Bytes are those of
the live Go heap.

To bound the run, a phase of writes stops at a time limit, which on a large heap can spare a slow engine its next
GC cycle. statedb and go-memdb load all but their last 50,000 rows in one transaction, and their insert time is that
of the rest; the other engines insert every row singly. go-memdb is left out at 10 million rows,
where it needs more memory than the others together.`,
	engines: []string{engines.WorkTable, engines.Hashed, engines.Maps, engines.StateDB, engines.MemDB},
	steps:   []func(*meter) error{measureMemory},
	report:  reportMemory,
	panels: []panel{
		{insert, "Insert", trial.Nanos}, {update, "Update", trial.Nanos}, {remove, "Delete", trial.Nanos},
		{getByID, "Get by primary key", trial.Nanos}, {getByRef, "Get by unique string", trial.Nanos},
		{scan, "Scan of 100 rows", trial.Nanos}, {mixed, "Reads and updates, 2 goroutines", trial.Nanos},
		{rowBytes, "Bytes a row", trial.Number}, {collection, "One full GC cycle", trial.Nanos},
	},
}

const singleInsertsOfSlowEngines = 50_000

type memoryRun struct {
	*meter
	table engines.Table
	model model
	ops   int
}

func measureMemory(m *meter) error {
	// A small table gets fewer operations, or they would outweigh it on the heap.
	r := memoryRun{meter: m, model: m.newModel(m.Rows), ops: min(m.Ops, 20*m.Rows)}
	empty := trial.Heap()
	if err := r.fill(); err != nil {
		return err
	}
	r.weigh(empty)
	for _, phase := range []func() error{r.reads, r.updates, r.readsAndUpdates, r.deletes, r.latencies} {
		if err := phase(); err != nil {
			return err
		}
	}
	return r.model.check(r.table, r.table.Scan(0, math.MaxInt))
}

func (r *memoryRun) fill() (err error) {
	if r.table, err = engines.Tables[r.Engine](); err != nil {
		return err
	}
	bulk := 0
	if r.Engine == engines.StateDB || r.Engine == engines.MemDB {
		bulk = max(0, r.Rows-singleInsertsOfSlowEngines)
		// This load is not measured, so it may trade memory for time.
		percent, limit := debug.SetGCPercent(400), debug.SetMemoryLimit(12<<30)
		err = r.table.Load(r.source.Rows(0, bulk))
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
		if err != nil {
			return err
		}
	}
	rows := r.source.Rows(bulk, r.Rows)
	runtime.GC()
	return r.timeAll(insert, len(rows), each(rows, r.table.Insert))
}

// weigh runs once the rows that were passed in are garbage, so an engine is charged for the strings that it kept.
func (r *memoryRun) weigh(empty float64) {
	runtime.GC()
	r.Metrics[collection] = trial.PerOp(1, runtime.GC)
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	r.Metrics[rowBytes] = (float64(stats.HeapAlloc) - empty) / float64(r.Rows)
}

func (r *memoryRun) reads() error {
	if err := r.timeGets(r.table, r.ops/2); err != nil {
		return err
	}
	starts := r.source.IDs(items.Picks(3, r.ops/20, r.Rows))
	var digests uint64
	err := r.timeAll(scan, len(starts), each(starts, func(id uint64) error {
		digests += r.table.Scan(id, scanLength)
		return nil
	}))
	if r.Checksums[scan] = digests; digests == 0 && len(starts) > 0 {
		return errMissing
	}
	return err
}

func (r *memoryRun) updates() error {
	const revision = 1
	picks := items.Picks(4, r.ops, r.Rows)
	done, err := r.timeSome(update, len(picks), 1, stride, each(r.source.Revised(picks, revision), r.table.Update))
	r.model.set(picks[:done], revision)
	return err
}

// readsAndUpdates alternates the two. Every update of a row writes the same revision, so the table ends
// the same however the goroutines interleave.
func (r *memoryRun) readsAndUpdates() error {
	const revision = 2
	picks := items.Picks(5, r.ops/2, r.Rows)
	rows, ids := r.source.Revised(picks, revision), r.source.IDs(items.Picks(6, len(picks), r.Rows))
	table := r.table
	pairs, err := r.timeSome(mixed, len(picks), 2, stride, func(from, to int) error {
		for i := from; i < to; i++ {
			if item, _ := table.Get(ids[i]); item.ID != ids[i] {
				return errMissing
			}
			if err := table.Update(rows[i]); err != nil {
				return err
			}
		}
		return nil
	})
	r.Metrics[mixed] /= 2
	r.model.set(picks[:pairs], revision)
	return err
}

func (r *memoryRun) deletes() error {
	picks := items.Distinct(7, min(r.Rows/4, r.ops/2), r.Rows)
	done, err := r.timeSome(remove, len(picks), 1, stride, each(r.source.IDs(picks), r.table.Delete))
	r.model.set(picks[:done], deleted)
	return err
}

// latencies times single reads and updates of the rows that are left, and inserts of new ones.
func (r *memoryRun) latencies() error {
	const revision = 3
	r.Limit /= 2
	left := func(seed uint64) []int {
		return slices.DeleteFunc(items.Picks(seed, r.ops/5, r.Rows), func(n int) bool { return r.model.revisions[n] == deleted })
	}
	ids := r.source.IDs(left(8))
	if _, err := r.timeEach(getByID, len(ids), each(ids, func(id uint64) error {
		if _, ok := r.table.Get(id); !ok {
			return errMissing
		}
		return nil
	})); err != nil {
		return err
	}

	picks := left(9)
	done, err := r.timeEach(update, len(picks), each(r.source.Revised(picks, revision), r.table.Update))
	if err != nil {
		return err
	}
	r.model.set(picks[:done], revision)

	rows := r.source.Rows(r.Rows, r.Rows+min(r.Rows/4, r.ops/5))
	done, err = r.timeEach(insert, len(rows), each(rows, r.table.Insert))
	r.model.revisions = append(r.model.revisions, make([]uint8, done)...)
	return err
}

func reportMemory(w io.Writer, o outcome) {
	lines := timeLines(insert, update, remove, getByID, getByRef, scan, mixed)
	lines = append(lines, line{rowBytes, trial.Number}, line{collection, trial.Nanos},
		line{getByID + allocations, trial.Number}, line{getByRef + allocations, trial.Number})
	for _, name := range []string{getByID, update, insert} {
		lines = append(lines, timeLines(name+" p99", name+" p99.9")...)
	}
	o.printFigures(w, lines)

	o.printRatios(w, insert, update, remove, getByID, getByRef, scan, mixed, collection)
}
