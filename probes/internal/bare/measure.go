package bare

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"

	"github.com/worktable/worktable/probes/internal/indexbench"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

// timed returns the nanoseconds of each of ops operations, and labels them for the profiler.
func timed(engine string, w work, ops int, run func()) (nanos float64) {
	pprof.Do(context.Background(), pprof.Labels("phase", engine+"-"+w.name), func(context.Context) {
		nanos = trial.PerOp(ops, run)
	})
	return nanos
}

func (b *bench) measure(rows int, keys string, more []Engine) error {
	if keys != replaced && b.wants(update, insert, rowBytes, collection) {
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
	if !b.wants(getByRef, getByID, scan) {
		return nil
	}
	return b.reads(rows, keys, append([]Engine{Ours, ByHand}, more...))
}

// An answer performs the reads of one round, and returns a checksum.
type answer func(round int) uint64

// takeTurns times each engine's answers, and checks that they agree.
func (b *bench) takeTurns(w work, ops int, names []string, answers []answer) (trial.Results, error) {
	var contenders []trial.Contender
	agreed := map[int]uint64{}
	for i, name := range names {
		round := 0
		contenders = append(contenders, trial.Contender{Name: name, Run: func() (trial.Metrics, error) {
			var checksum uint64
			nanos := timed(name, w, ops, func() { checksum = answers[i](round) })
			if want, ok := agreed[round]; ok && checksum != want {
				return nil, fmt.Errorf("%s: the checksum is %#x, and another engine's was %#x", w.title, checksum, want)
			}
			agreed[round] = checksum
			round++
			return trial.Metrics{w.title: nanos}, nil
		}})
	}
	runtime.GC()
	return trial.Run(b.Rounds, contenders...)
}

// ofRound returns a round's share of the keys.
func ofRound[Key any](keys []Key, round, ops int) []Key { return keys[round*ops:][:ops] }

func (b *bench) reads(rows int, keys string, engines []Engine) error {
	source := items.Source{Random: keys == random}
	present := make([]int, rows) // the numbers of the rows
	for n := range present {
		present[n] = n
	}
	var gone []int
	if keys == replaced {
		gone = items.Distinct(1, rows/10, rows)
		for i, n := range gone {
			present[n] = rows + i
		}
	}
	var (
		names  []string
		tables []Table
	)
	for _, engine := range engines {
		table, err := engine.NewTable()
		if err == nil {
			err = errors.Join(table.InsertEach(source.Rows(0, rows)), table.DeleteEach(source.IDs(gone)), table.InsertEach(source.Rows(rows, rows+len(gone))))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", engine.Name, err)
		}
		names, tables = append(names, engine.Name), append(tables, table)
	}

	// No round repeats another's keys, whose rows might still be in a cache. The strings are copies, as a
	// request's would be.
	points, scans := int(b.Ops), int(b.Ops)/20
	picks := items.Picks(2, b.Rounds*points, rows)
	for i, pick := range picks {
		picks[i] = present[pick]
	}
	ids, refs := source.IDs(picks), items.Refs(picks)
	for _, read := range []struct {
		work    work
		ops     int
		perform func(table Table, round int) uint64
	}{
		{getByRef, points, func(t Table, round int) uint64 { return t.GetEachByRef(ofRound(refs, round, points)) }},
		{getByID, points, func(t Table, round int) uint64 { return t.GetEach(ofRound(ids, round, points)) }},
		{scan, scans, func(t Table, round int) uint64 { return t.ScanEach(ofRound(ids, round, scans)) }},
	} {
		if !b.wants(read.work) {
			continue
		}
		var answers []answer
		for _, table := range tables {
			answers = append(answers, func(round int) uint64 { return read.perform(table, round) })
		}
		results, err := b.takeTurns(read.work, read.ops, names, answers)
		if err != nil {
			return err
		}
		b.record(read.work, rows, keys, results)
	}
	return nil
}

// alone gives WorkTable and maps their trials. Each makes a table of its own and drops it, so that neither
// pays for collecting the other's heap.
func alone(trials int, run func(Engine) (trial.Metrics, error)) (trial.Results, error) {
	return trial.Run(trials,
		trial.Contender{Name: Ours.Name, Run: func() (trial.Metrics, error) { return run(Ours) }},
		trial.Contender{Name: ByHand.Name, Run: func() (trial.Metrics, error) { return run(ByHand) }})
}

func (b *bench) writes(rows int, keys string) error {
	trials := b.Trials
	if rows <= large/10 {
		trials = max(trials, b.Rounds)
	}
	source := items.Source{Random: keys == random}
	results, err := alone(trials, func(engine Engine) (trial.Metrics, error) {
		metrics, empty := trial.Metrics{}, trial.Heap()
		table, err := engine.NewTable()
		if err != nil {
			return nil, err
		}
		fresh := source.Rows(0, rows)
		runtime.GC()
		metrics[insert.title] = timed(engine.Name, insert, rows, func() { err = table.InsertEach(fresh) })
		if err != nil {
			return nil, err
		}
		// The rows that were passed in are garbage now, so an engine is charged for the strings that it kept.
		metrics[rowBytes.title] = (trial.Heap() - empty) / float64(rows)
		metrics[collection.title] = trial.PerOp(1, runtime.GC)

		picks := items.Picks(3, int(b.Ops), rows)
		revised, ids := source.Revised(picks, 1), source.IDs(picks)
		metrics[update.title] = timed(engine.Name, update, len(picks), func() { err = table.UpdateEach(revised) })
		var want uint64
		for _, n := range picks {
			want += source.Digest(n, 1)
		}
		if err == nil && table.GetEach(ids) != want {
			err = errors.New("the updated rows read back wrong")
		}
		if err == nil && b.wants(churned) {
			// Rows that were written in order lie in order, and the collector finds those faster.
			err = table.UpdateEach(source.Revised(items.Distinct(5, rows, rows), 2))
			runtime.GC()
			metrics[churned.title] = trial.PerOp(1, runtime.GC)
			runtime.KeepAlive(table)
		}
		return metrics, err
	})
	for _, w := range []work{update, insert, rowBytes, collection, churned} {
		b.record(w, rows, keys, results)
	}
	return err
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
	results, err := b.takeTurns(w, scans, []string{Ours.Name, bTree}, answers)
	b.record(w, size, column, results)
	return err
}

func (b *bench) ycsb(rows int) error {
	if !b.wants(ycsbC) {
		return nil
	}
	workloads := map[work]Workload{ycsbA: Workloads[0], ycsbC: Workloads[2]}
	var agreed uint64
	results, err := alone(max(b.Trials, b.Rounds/2), func(engine Engine) (trial.Metrics, error) {
		table, err := engine.NewRecords()
		if err != nil {
			return nil, err
		}
		maker, metrics := NewMaker(rows), trial.Metrics{}
		checksum, err := Perform(table, maker.Load())
		for _, w := range []work{ycsbA, ycsbC} {
			if err != nil {
				return nil, err
			}
			ops := maker.Operations(workloads[w], 2*int(b.Ops))
			runtime.GC()
			var digests uint64
			metrics[w.title] = timed(engine.Name, w, len(ops), func() { digests, err = Perform(table, ops) })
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
	return err
}
