// Synced measures a stored table under default syncing: what readers pay for seeing only synced commits,
// and how many commits writers make.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/worktable/worktable/probes/internal/trial"
)

const (
	writers      = 64
	alike        = 1.05 // the ratio up to which reads count as indistinguishable
	allowedBusy  = 1.5
	idle         = "idle"
	besideWrites = "beside 64 writers"
	besideMoves  = "beside 64 writers that move keys"
)

const legend = `A table with three indexes; uniformly random access. One goroutine reads the stored table and an equal one in
memory in short turns, and each figure is the median turn. Writers write only the stored table.`

func main() {
	rows := trial.Size(300_000)
	flag.Var(&rows, "rows", "rows in the table")
	trials := flag.Int("trials", 5, "trials")
	period := flag.Duration("time", time.Second, "length of each measurement")
	dir := flag.String("dir", os.TempDir(), "directory on the disk to measure")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, int(rows), *trials, *period, *dir); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, rows, trials int, period time.Duration, parent string) error {
	results, err := trial.Run(trials, trial.Contender{Run: func() (metrics trial.Metrics, err error) {
		dir, err := os.MkdirTemp(parent, "worktable-synced-")
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		return measure(dir, rows, period)
	}})
	if err != nil {
		return err
	}
	samples := results[""]

	fmt.Fprintf(w, "%s\n\n%s\n\n### %s rows\n\nTrials: %d.\n\n", trial.Machine(), legend, trial.Count(rows), trials)
	table := trial.NewTable("read", "", "stored", "in memory", "ratio")
	for _, load := range []string{idle, besideWrites, besideMoves} {
		bound := allowedBusy
		if load == idle {
			bound = alike
		}
		for _, r := range reads {
			got, base := samples[load+r.name+"stored"], samples[load+r.name+"memory"]
			table.Add(r.name, load, got.Format(trial.Nanos), base.Format(trial.Nanos), trial.AtMost(trial.Ratio(got, base), bound, trial.Times))
		}
	}
	table.Print(w)
	table = trial.NewTable("commits", "a second", "processor time each")
	for _, c := range commits {
		table.Add(c.name, samples[c.name].Format(trial.Number), samples[c.name+"processor"].Format(trial.Nanos))
	}
	table.Print(w)
	return nil
}
