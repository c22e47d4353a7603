// Scaling runs reads and writes on 1 to GOMAXPROCS goroutines, on WorkTable and on hand-written maps
// under a lock. Keys are random, and each goroutine picks its own among all the rows.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/worktable/worktable/probes/internal/bare"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

type options struct {
	rows, ops          trial.Size
	trials, goroutines int
}

func main() {
	o := options{rows: 1_000_000, ops: 100_000, goroutines: runtime.GOMAXPROCS(0)}
	flag.Var(&o.rows, "rows", "rows in the table")
	flag.Var(&o.ops, "ops", "point operations of each goroutine in a trial")
	flag.IntVar(&o.trials, "trials", 5, "trials of each case")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, o); err != nil {
		log.Fatal("scaling: ", err)
	}
}

var source = items.Source{Random: true}

// A share is one goroutine's operations.
type share struct {
	ids     []uint64
	refs    []string
	rows    []bare.Item // the same as in the table, so that every read has one right answer
	fresh   []bare.Item // of this goroutine alone
	freshID []uint64
	digests uint64 // of rows
	scanned uint64 // the digests of the rows that its scans cover
}

const fewestOps = 100

// An order has the table's primary keys, ascending, and the sum of the digests before each.
type order struct{ ids, sums []uint64 }

func newOrder(rows int) order {
	type entry struct{ id, digest uint64 }
	entries := make([]entry, rows)
	for n := range entries {
		entries[n] = entry{source.ID(n), source.Digest(n, 0)}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.id, b.id) })
	o := order{sums: []uint64{0}}
	for i, e := range entries {
		o.ids, o.sums = append(o.ids, e.id), append(o.sums, o.sums[i]+e.digest)
	}
	return o
}

func (s *share) scanStarts() []uint64 { return s.ids[:len(s.ids)/20] }

func newShare(o options, all order, goroutine int) share {
	ops, rows := int(o.ops), int(o.rows)
	picks := items.Picks(uint64(goroutine), ops, rows)
	s := share{ids: source.IDs(picks), refs: items.Refs(picks), rows: source.Revised(picks, 0)}
	for i := range s.rows {
		s.digests += s.rows[i].Digest()
	}
	for _, id := range s.scanStarts() {
		at, _ := slices.BinarySearch(all.ids, id)
		s.scanned += all.sums[min(at+bare.ScanLength, rows)] - all.sums[at]
	}
	s.fresh = source.Rows(rows+goroutine*ops, rows+goroutine*ops+ops/4)
	for _, row := range s.fresh {
		s.freshID = append(s.freshID, row.ID)
	}
	return s
}

func check(digests, want uint64) error {
	if digests != want {
		return errors.New("the rows read back wrong")
	}
	return nil
}

// Each load performs a share, and says how many operations that was.
var loads = []struct {
	title   string
	perform func(bare.Table, *share) (ops int, err error)
}{
	{"Get by primary key", func(t bare.Table, s *share) (int, error) { return len(s.ids), check(t.GetEach(s.ids), s.digests) }},
	{"Get by string", func(t bare.Table, s *share) (int, error) {
		return len(s.refs), check(t.GetEachByRef(s.refs), s.digests)
	}},
	{"Scan of 100 rows", func(t bare.Table, s *share) (int, error) {
		return len(s.scanStarts()), check(t.ScanEach(s.scanStarts()), s.scanned)
	}},
	{"Update", func(t bare.Table, s *share) (int, error) { return len(s.rows), t.UpdateEach(s.rows) }},
	{"Insert and delete", func(t bare.Table, s *share) (int, error) {
		return 2 * len(s.fresh), errors.Join(t.InsertEach(s.fresh), t.DeleteEach(s.freshID))
	}},
	{"Nine gets to one update", func(t bare.Table, s *share) (ops int, err error) {
		var digests uint64
		for ; ops+10 <= len(s.ids) && err == nil; ops += 10 {
			digests += t.GetEach(s.ids[ops:ops+9]) + s.rows[ops+9].Digest()
			err = t.UpdateEach(s.rows[ops+9 : ops+10])
		}
		for i := ops; i < len(s.rows); i++ { // fewer than ten are left over
			digests += s.rows[i].Digest()
		}
		return ops, cmp.Or(err, check(digests, s.digests))
	}},
}

// counts returns 1, 2, 4 and so on, and most.
func counts(most int) (all []int) {
	for n := 1; n < most; n *= 2 {
		all = append(all, n)
	}
	return append(all, most)
}

func run(w io.Writer, o options) error {
	if o.ops < fewestOps {
		return fmt.Errorf("-ops must be at least %d", fewestOps)
	}
	shares, all := make([]share, o.goroutines), newOrder(int(o.rows))
	for i := range shares {
		shares[i] = newShare(o, all, i)
	}
	fmt.Fprintf(w, "%s\n\nMillions of operations a second in all, on %s rows, and the gain over one goroutine.\n\n", trial.Machine(), trial.Count(int(o.rows)))
	for _, engine := range []bare.Engine{bare.Ours, bare.ByHand} {
		if err := measure(w, o, engine, shares); err != nil {
			return fmt.Errorf("%s: %w", engine.Name, err)
		}
	}
	return nil
}

func measure(w io.Writer, o options, engine bare.Engine, shares []share) error {
	table, err := engine.NewTable()
	if err != nil {
		return err
	}
	if err := table.InsertEach(source.Rows(0, int(o.rows))); err != nil {
		return err
	}
	headings := []string{engine.Name + ", on goroutines"}
	for _, n := range counts(len(shares)) {
		headings = append(headings, trial.Count(n))
	}
	report := trial.NewTable(headings...)
	for _, load := range loads {
		var contenders []trial.Contender
		for _, n := range counts(len(shares)) {
			contenders = append(contenders, trial.Contender{Name: trial.Count(n), Run: func() (trial.Metrics, error) {
				rate, err := inParallel(shares[:n], func(s *share) (int, error) { return load.perform(table, s) })
				return trial.Metrics{"rate": rate}, err
			}})
		}
		runtime.GC()
		results, err := trial.Run(o.trials, contenders...)
		if err != nil {
			return fmt.Errorf("%s: %w", load.title, err)
		}
		cells := []string{load.title}
		for _, c := range contenders {
			rate := results[c.Name]["rate"]
			cells = append(cells, fmt.Sprintf("%s (%s)", rate.Format(trial.Number), trial.Times(trial.Ratio(rate, results["1"]["rate"]))))
		}
		report.Add(cells...)
	}
	report.Print(w)
	return nil
}

// inParallel gives each share a goroutine, and returns their operations a microsecond.
func inParallel(shares []share, perform func(*share) (int, error)) (rate float64, err error) {
	ops, failures := make([]int, len(shares)), make([]error, len(shares))
	nanos := trial.PerOp(1, func() {
		var group sync.WaitGroup
		for i := range shares {
			group.Go(func() { ops[i], failures[i] = perform(&shares[i]) })
		}
		group.Wait()
	})
	for _, n := range ops {
		rate += 1000 * float64(n) / nanos
	}
	return rate, errors.Join(failures...)
}
