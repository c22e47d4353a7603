// Command catalog times the queries of examples/catalog beside SQLite, and compares their answers. It also times
// And with a small and a large operand, and a reload by Replace. The report is Markdown on standard output.
//
//	/usr/lib/apt/apt-helper cat-file /var/lib/apt/lists/*_main_binary-amd64_Packages* > /tmp/Packages
//	go run -C probes/peers -tags sqlite_fts5 ./catalog /tmp/Packages
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/worktable/worktable/examples/catalog/archive"
	"github.com/worktable/worktable/probes/internal/trial"
)

type options struct {
	parts      trial.Names
	rows       trial.Sizes
	trials     int
	samples    trial.Size
	turn, warm time.Duration
	only, dir  string
	processor  bool
}

var parts = []string{"queries", "replace", "and"}

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:], os.Stdout); err != nil {
		log.Fatal("catalog: ", err)
	}
}

func run(args []string, out io.Writer) (err error) {
	o := options{parts: parts, rows: trial.Sizes{10_000, 100_000, 1_000_000}, samples: 12}
	flags := flag.NewFlagSet("catalog", flag.ExitOnError)
	flags.Var(&o.parts, "parts", "what to measure")
	flags.Var(&o.rows, "rows", "sizes of the large operand of And")
	flags.IntVar(&o.trials, "trials", 5, "trials of each side")
	flags.Var(&o.samples, "samples", "packages from which each query takes its words, section and so on")
	flags.DurationVar(&o.turn, "turn", 30*time.Millisecond, "least time for which one side repeats a query in a trial")
	flags.DurationVar(&o.warm, "warm", 700*time.Millisecond, "time for which WorkTable serves other requests of a query first")
	flags.StringVar(&o.only, "only", "", "only the queries whose names have this text")
	flags.StringVar(&o.dir, "dir", os.TempDir(), "directory for the stores")
	flags.BoolVar(&o.processor, "processor", false, "measure processor time, which other programs disturb less, and not the clock's")
	profile := flags.String("cpuprofile", "", "write a CPU profile to this file")
	if err := errors.Join(flags.Parse(args), trial.CheckNames("parts", o.parts, parts)); err != nil {
		return err
	}
	if flags.NArg() != 1 {
		return errors.New("name one Debian Packages file, after the flags")
	}
	index, err := archive.ReadFile(flags.Arg(0))
	if err != nil {
		return err
	}
	if *profile != "" {
		file, createErr := os.Create(*profile)
		if createErr != nil {
			return createErr
		}
		defer func() {
			pprof.StopCPUProfile()
			err = errors.Join(err, file.Close())
		}()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "%s\n\n%s packages, %s dependencies and %s maintainers. Figures are medians, with half the range of the trials after ±.\n\n",
		trial.Machine(), trial.Count(len(index.Packages)), trial.Count(len(index.Dependencies)), trial.Count(len(index.Maintainers)))
	for i, measure := range []func(io.Writer, options, archive.Index) error{measureQueries, measureReplace} {
		if slices.Contains(o.parts, parts[i]) {
			if err := measure(out, o, index); err != nil {
				return fmt.Errorf("%s: %w", parts[i], err)
			}
		}
	}
	// This comes last, when the collector no longer has the index to mark, which takes longer than a turn.
	if slices.Contains(o.parts, "and") {
		if err := measureAnd(out, o); err != nil {
			return fmt.Errorf("and: %w", err)
		}
	}
	_, err = fmt.Fprintln(out, "Every answer checked out.")
	return err
}

var started = time.Now()

// now returns nanoseconds.
func (o options) now() float64 {
	if o.processor {
		return trial.ProcessorTime()
	}
	return float64(time.Since(started))
}

const perCall = "time of a call"

// repeating returns a contender that makes the calls 0 to n-1 over and over for a turn. After each round, and off
// the clock, it has their answers checked.
func repeating[A any](o options, name string, n int, call func(i int) (A, error), check func(i int, answer A) error) trial.Contender {
	answers := make([]A, n)
	return trial.Contender{Name: name, Run: func() (_ trial.Metrics, err error) {
		spent, rounds := 0.0, 0
		for ; rounds == 0 || spent < float64(o.turn); rounds++ {
			clear(answers)
			start := o.now()
			for i := range answers {
				if answers[i], err = call(i); err != nil {
					return nil, err
				}
			}
			spent += o.now() - start
			for i, answer := range answers {
				if err := check(i, answer); err != nil {
					return nil, err
				}
			}
		}
		return trial.Metrics{perCall: spent / float64(rounds*n)}, nil
	}}
}
