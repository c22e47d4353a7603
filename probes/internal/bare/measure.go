package bare

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"runtime/pprof"
	"slices"

	"github.com/worktable/worktable/probes/internal/indexbench"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

// timed returns the nanoseconds of each of ops operations, and labels them for the profiler.
func (b *bench) timed(engine string, w work, ops int, run func()) (nanos float64) {
	pprof.Do(context.Background(), pprof.Labels("phase", engine+"-"+w.name), func(context.Context) {
		before := trial.ProcessorTime()
		if nanos = trial.PerOp(ops, run); b.Processor {
			nanos = (trial.ProcessorTime() - before) / float64(ops)
		}
	})
	return nanos
}

func (b *bench) measure(rows int, keys string, more []Engine) error {
	if keys != replaced && b.wants(update, insert, remove, bulk, rowBytes, collection) {
		if err := b.writes(rows, keys); err != nil {
			return err
		}
	}
	if keys != replaced && b.wants(numberTree) {
		if err := b.trees(numberTree, "congee", rows, keys, keys); err != nil {
			return err
		}
	}
	if keys == random && b.wants(stringTree) {
		if err := b.trees(stringTree, "arctic", rows, indexbench.Text, keys); err != nil {
			return err
		}
	}
	if keys == random && b.wants(getByUUID, getByPair, getByName) {
		if err := b.otherKeys(rows); err != nil {
			return err
		}
	}
	if !b.wants(getByRef, getByID, getChain, getInView, getInTx, getAbsent, getMany, scan, sum) {
		return nil
	}
	return b.reads(rows, keys, more)
}

// alone gives engines their trials. Each makes a table of its own and drops it, so that none pays for collecting
// another's heap.
func alone(trials int, engines []Engine, run func(Engine) (trial.Metrics, error)) (trial.Results, error) {
	var turns []trial.Contender
	for _, engine := range engines {
		turns = append(turns, trial.Contender{Name: engine.Name, Run: func() (trial.Metrics, error) { return run(engine) }})
	}
	return trial.Run(trials, turns...)
}

func (b *bench) writes(rows int, keys string) error {
	trials := b.Trials
	if rows <= large/10 {
		trials = max(trials, b.Rounds)
	}
	source := items.Source{Random: keys == random}
	results, err := alone(trials, []Engine{Ours, ByHand, stripped(rows)}, func(engine Engine) (trial.Metrics, error) {
		metrics, empty := trial.Metrics{}, trial.Heap()
		table, err := engine.NewTable()
		if err != nil {
			return nil, err
		}
		fresh := source.Rows(0, rows)
		runtime.GC()
		metrics[insert.title] = b.timed(engine.Name, insert, rows, func() { err = table.InsertEach(fresh) })
		if err != nil {
			return nil, err
		}
		// The rows that were passed in are garbage now, so an engine is charged for the strings that it kept.
		metrics[rowBytes.title] = (trial.Heap() - empty) / float64(rows)
		metrics[collection.title] = trial.PerOp(1, runtime.GC)

		picks := items.Picks(3, int(b.Ops), rows)
		revised, ids := source.Revised(picks, 1), source.IDs(picks)
		if err := wantDigests(table, source, picks, 0); err != nil {
			return nil, err
		}
		runtime.GC()
		metrics[update.title] = b.timed(engine.Name, update, len(ids), func() { err = table.UpdateEach(revised) })
		if err = cmp.Or(err, wantDigests(table, source, picks, 1)); err != nil {
			return nil, err
		}
		if b.wants(churned) {
			// Rows that were written in order lie in order, and the collector finds those faster.
			if err := table.UpdateEach(source.Revised(items.Distinct(5, rows, rows), 2)); err != nil {
				return nil, err
			}
			runtime.GC()
			metrics[churned.title] = trial.PerOp(1, runtime.GC)
		}

		ids = source.IDs(items.Distinct(7, min(int(b.Ops), rows/2), rows))
		metrics[remove.title] = b.timed(engine.Name, remove, len(ids), func() { err = table.DeleteEach(ids) })
		if err == nil && table.GetEach(ids) != 0 {
			err = errors.New("the deleted rows are still there")
		}
		if err == nil && keys == random && b.wants(bulk) && engine.Name != prototype {
			metrics[bulk.title], err = b.load(engine, source, rows)
		}
		return metrics, err
	})
	for _, w := range []work{update, insert, remove, rowBytes, collection, churned} {
		b.record(w, rows, keys, results)
	}
	if keys == random { // one kind is enough, and keeps the run short
		b.record(bulk, rows, keys, results)
	}
	return err
}

// bulkRows is the size of a batch.
const bulkRows = 10_000

// load times the filling of a table in batches.
func (b *bench) load(engine Engine, source items.Source, rows int) (nanos float64, err error) {
	table, err := engine.NewTable()
	if err != nil {
		return 0, err
	}
	loader, fresh := table.(interface{ Load([]Item) error }), source.Rows(0, rows)
	runtime.GC()
	nanos = b.timed(engine.Name, bulk, rows, func() {
		for batch := range slices.Chunk(fresh, bulkRows) {
			err = errors.Join(err, loader.Load(batch))
		}
	})
	return nanos, cmp.Or(err, wantDigests(table, source, items.Picks(8, rows/10, rows), 0))
}

// wantDigests checks that a table has a revision of the picked rows.
func wantDigests(table Table, source items.Source, picks []int, revision uint8) error {
	var want uint64
	for _, n := range picks {
		want += source.Digest(n, revision)
	}
	if table.GetEach(source.IDs(picks)) != want {
		return errors.New("the written rows read back wrong")
	}
	return nil
}

func (b *bench) trees(w work, radix string, size int, kind, column string) error {
	scans := int(b.Ops) / 20
	starts := indexbench.KeysOf(kind, items.Picks(4, b.Rounds*scans, size))
	var answers []answer
	for _, name := range []string{radix, bTree} {
		backends := indexbench.Backends()
		index := backends[slices.IndexFunc(backends, func(b indexbench.Backend) bool { return b.Name == name })].New(kind)
		indexbench.Fill(index, kind, size)
		ordered := index.(indexbench.Ordered)
		answers = append(answers, func(round int) (sum uint64) {
			for _, key := range ofRound(starts, round, scans) {
				sum += ordered.Scan(key, ScanLength)
			}
			return sum
		})
	}
	return b.compare(w, size, column, scans, answers[1], contender{Ours.Name, answers[0]}, contender{bTree, answers[1]})
}

func (b *bench) ycsb(rows int) error {
	if !b.wants(ycsbC) {
		return nil
	}
	workloads := map[work]Workload{ycsbA: Workloads[0], ycsbC: Workloads[2], ycsbE: Workloads[5]}
	var agreed uint64
	results, err := alone(max(b.Trials, b.Rounds/2), []Engine{Ours, ByHand}, func(engine Engine) (trial.Metrics, error) {
		table, err := engine.NewRecords()
		if err != nil {
			return nil, err
		}
		maker, metrics := NewMaker(rows), trial.Metrics{}
		checksum, err := Perform(table, maker.Load())
		for _, w := range []work{ycsbA, ycsbC, ycsbE} {
			if err != nil {
				return nil, err
			}
			ops := maker.Operations(workloads[w], 2*int(b.Ops))
			runtime.GC()
			var digests uint64
			metrics[w.title] = b.timed(engine.Name, w, len(ops), func() { digests, err = Perform(table, ops) })
			checksum += digests
		}
		if err == nil && agreed != 0 && checksum != agreed {
			err = errors.New("YCSB reads other values than on the other engine")
		}
		agreed = checksum
		return metrics, err
	})
	b.record(ycsbC, rows, b.Keys[0], results)
	b.record(ycsbA, rows, b.Keys[0], results)
	b.record(ycsbE, rows, b.Keys[0], results)
	return err
}
