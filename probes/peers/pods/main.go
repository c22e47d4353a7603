// Command pods compares a table of Kubernetes Pods with client-go's cache.Indexer, under the same
// indexes. It also times a projection of a Pod, and counts the allocations for a nested job row.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/tests/jobs"
)

const (
	ours, theirs = "WorkTable", "peer"
	// Projections are timed on this many Pods at most, once as they are and once with this many more variables.
	scanned, padding = 10_000, 200
)

func main() {
	pods, ops := trial.Size(100_000), trial.Size(100_000)
	flag.Var(&pods, "pods", "Pods in the cache")
	flag.Var(&ops, "ops", "updates in each trial, and a quarter of the reads")
	trials := flag.Int("trials", 3, "turns that each side takes")
	flag.Parse()
	if err := run(os.Stdout, int(pods), int(ops), *trials); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, pods, ops, trials int) error {
	fmt.Fprintf(w, "%s\n\n", trial.Machine())
	if err := compareCaches(w, pods, ops, trials); err != nil {
		return err
	}
	if err := compareProjections(w, min(pods, scanned), trials); err != nil {
		return err
	}
	return compareJobs(w, ops, trials)
}

// A comparison is a table of our figures beside the peer's.
type comparison struct {
	*trial.Table
	results trial.Results
}

func compare(trials int, title, peer string, us, them func() (trial.Metrics, error)) (comparison, error) {
	results, err := trial.Run(trials, trial.Contender{Name: ours, Run: us}, trial.Contender{Name: theirs, Run: them})
	return comparison{trial.NewTable(title, ours, peer, "Ratio"), results}, err
}

func (c comparison) add(label, metric string, unit trial.Unit, verdict func(ratio float64) string) {
	us, them := c.results[ours][metric], c.results[theirs][metric]
	c.Add(label, us.Format(unit), them.Format(unit), verdict(trial.Ratio(us, them)))
}

func atMost(bound float64) func(float64) string {
	return func(ratio float64) string { return trial.AtMost(ratio, bound, trial.Times) }
}

func compareCaches(w io.Writer, pods, ops, trials int) error {
	c, err := compare(trials, trial.Count(pods)+" Pods", "client-go",
		func() (trial.Metrics, error) { return measureCache(newTable, pods, ops) },
		func() (trial.Metrics, error) { return measureCache(newIndexer, pods, ops) })
	if err != nil {
		return err
	}
	c.add("Memory for each Pod", "memory", trial.Bytes, atMost(0.25))
	c.add("GC cycle", "gc", trial.Nanos, func(ratio float64) string { return "shorter by " + trial.AtLeast(1/ratio, 30, trial.Times) })
	c.add("Update", "update", trial.Nanos, atMost(2))
	c.add("Get, or Get and DeepCopy", "get", trial.Nanos, atMost(1))
	c.add("Its allocations", "get allocations", trial.Number, trial.Times)
	c.Print(w)
	return nil
}

func compareProjections(w io.Writer, pods, trials int) error {
	contender := func(name string, extra int) trial.Contender {
		return trial.Contender{Name: name, Run: func() (trial.Metrics, error) { return measureProjection(pods, extra) }}
	}
	sizes := []trial.Contender{contender("As above", 0), contender(fmt.Sprintf("With %d more variables", padding), padding)}
	results, err := trial.Run(trials, sizes...)
	if err != nil {
		return err
	}
	t := trial.NewTable("Scan of "+trial.Count(pods)+" Pods, for each", "Whole Pod", "Two fields", "Their allocations", "Faster by")
	for _, size := range sizes {
		m := results[size.Name]
		t.Add(size.Name, m["whole"].Format(trial.Nanos), m["brief"].Format(trial.Nanos), trial.Number(m["allocations"].Median()),
			trial.AtLeast(trial.Ratio(m["whole"], m["brief"]), 10, trial.Times))
	}
	t.Print(w)
	return nil
}

func compareJobs(w io.Writer, ops, trials int) error {
	db, job := NewDB(), jobs.Sample()
	if _, err := db.Job.Insert(Job(job)); err != nil {
		return err
	}
	get := func() jobs.Job {
		row, _ := db.Job.Get(job.Name)
		return jobs.Job(row)
	}
	c, err := compare(trials, "A job row", "Deep copy",
		func() (trial.Metrics, error) { return measureJob(ops, get) },
		func() (trial.Metrics, error) { return measureJob(ops, job.DeepCopy) })
	if err != nil {
		return err
	}
	c.add("Allocations", "allocations", trial.Number, atMost(0.5))
	c.add("Time", "get", trial.Nanos, trial.Times)
	c.Print(w)
	return nil
}
