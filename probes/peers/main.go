// Peers measures WorkTable beside other engines. Every engine runs in a process of its own, in turn, on
// the same operations, and its answers are checked. The report is Markdown on standard output.
//
//	go run -C probes/peers .                 the headline: in memory and on disk
//	go run -C probes/peers . -quick          the speed targets, beside maps and statedb
//	go run -C probes/peers . -suites all     everything
//	go run -C probes/peers . -suites memory -rows 1M -keys random -engines worktable,maps -trials 1
//
// This is a module of its own, so that WorkTable's users never depend on the peers. SQLite needs cgo.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/worktable/worktable/probes/internal/bare"
	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

func main() {
	log.SetFlags(0)
	serveIfChild()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		log.Fatal("peers: ", err)
	}
}

type options struct {
	suites, engines, keys trial.Names
	rows                  trial.Sizes
	trials                int
	ops                   trial.Size
	limit                 time.Duration
	dir, chart, profiles  string
	quick                 bool
}

func parseOptions(args []string) (options, error) {
	o := options{ops: 500_000}
	flags := flag.NewFlagSet("peers", flag.ExitOnError)
	flags.Var(&o.suites, "suites", "all, or any of "+strings.Join(suiteNames(), ", ")+" (default: the headline)")
	flags.Var(&o.engines, "engines", "only these of "+strings.Join(engineNames(), ", "))
	flags.Var(&o.keys, "keys", "only these kinds of key: dense, random, string")
	flags.Var(&o.rows, "rows", "table sizes, such as 10k,1M (default: each suite's own)")
	flags.IntVar(&o.trials, "trials", 0, "trials of each engine (default 3, and 1 where a trial is long)")
	flags.Var(&o.ops, "ops", "operations in a phase of the memory suite; other phases make a fixed share of this")
	flags.DurationVar(&o.limit, "limit", time.Second, "time after which a phase of writes stops early")
	flags.StringVar(&o.dir, "dir", os.TempDir(), "directory on the disk to measure")
	flags.StringVar(&o.chart, "chart", "", "draw the headline figures into this SVG file")
	flags.StringVar(&o.profiles, "cpuprofile", "", "write each child's CPU profile into this directory; pprof -tagfocus 'phase=^get$' picks a phase")
	flags.BoolVar(&o.quick, "quick", false, "run probes/maps with statedb added; takes -rows, -keys, -ops and -trials")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: choose suites with -suites", flags.Arg(0))
	case o.trials < 0 || o.limit <= 0:
		return o, errors.New("-trials and -limit must be positive")
	}
	return o, nil
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if o.quick {
		quick := bare.Defaults()
		quick.Keys, quick.Ops, quick.Trials = o.keys, min(quick.Ops, o.ops), cmp.Or(o.trials, quick.Trials)
		if len(o.rows) > 0 {
			quick.Rows = o.rows
		}
		return bare.Run(out, quick, engines.BareStateDB)
	}
	experiments, err := choose(o)
	if err != nil {
		return err
	}
	start := time.Now()
	fmt.Fprintf(out, "%s\n\nFigures are medians, with half the range of the trials after ±.\n\n", trial.Machine())
	var (
		outcomes []outcome
		previous *suite
	)
	for _, e := range experiments {
		if e.suite != previous {
			fmt.Fprintf(out, "## %s\n\n%s\n\n", e.suite.title, e.suite.legend)
			previous = e.suite
		}
		result, err := e.run(ctx, o, progress)
		if err != nil {
			return fmt.Errorf("%s, %s: %w", e.suite.name, e, err)
		}
		result.print(out)
		outcomes = append(outcomes, result)
	}
	fmt.Fprintf(out, "Every answer checked out. The run took %s.\n", time.Since(start).Round(time.Second))
	if o.chart == "" {
		return nil
	}
	return writeChart(o.chart, outcomes)
}
