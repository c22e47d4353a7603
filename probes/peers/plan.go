package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/worktable/worktable/probes/internal/indexbench"
	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

const (
	dense  = indexbench.Dense
	random = indexbench.Random
	text   = indexbench.Text
)

// A suite is one kind of comparison.
type suite struct {
	name, title string
	legend      string // how the figures are taken
	engines     []string
	// Each step of a trial runs in a fresh process, and the steps share a directory.
	steps  []func(*meter) error
	report func(io.Writer, outcome)
	panels []panel // what the chart shows
}

// An experiment is a suite at one size, with one kind of key.
type experiment struct {
	suite    *suite
	rows     int
	keys     string
	trials   int
	headline bool     // part of the default run
	once     []string // engines so slow that they get one trial, and stay out of the headline
	without  []string // engines that run only if -engines names them
}

func (e experiment) String() string {
	return fmt.Sprintf("%s rows, %s keys", trial.Count(e.rows), e.keys)
}

// plan is the complete run.
var plan = []experiment{
	{suite: &memorySuite, rows: 1_000_000, keys: random, trials: 3, headline: true, once: []string{engines.MemDB}, without: []string{engines.Hashed}},
	{suite: &memorySuite, rows: 1_000_000, keys: dense, trials: 3, without: []string{engines.Hashed, engines.MemDB}},
	{suite: &memorySuite, rows: 10_000, keys: random, trials: 3, without: []string{engines.Hashed}},
	{suite: &memorySuite, rows: 10_000_000, keys: random, trials: 1, without: []string{engines.Hashed, engines.MemDB}},
	{suite: &diskSuite, rows: 300_000, keys: dense, trials: 3, headline: true},
	{suite: &reopenSuite, rows: 1_000_000, keys: dense, trials: 3},
	{suite: &ycsbSuite, rows: 100_000, keys: text, trials: 3},
	{suite: &transferSuite, rows: 100_000, keys: dense, trials: 3},
	{suite: &waitingSuite, rows: 100_000, keys: random, trials: 3},
	{suite: &relatedSuite, rows: 100_000, keys: random, trials: 3},
	{suite: &indexSuite, rows: 1_000_000, keys: dense, trials: 3},
	{suite: &indexSuite, rows: 1_000_000, keys: random, trials: 3},
	{suite: &indexSuite, rows: 1_000_000, keys: text, trials: 3},
	{suite: &rekeySuite, rows: 20_000, keys: random, trials: 3},
	{suite: &rekeySuite, rows: 100_000, keys: random, trials: 3},
	{suite: &rekeySuite, rows: 500_000, keys: random, trials: 3},
	{suite: &rekeySuite, rows: 5_000_000, keys: random, trials: 1},
}

// Below this, a phase that takes a share of the rows or operations would have none.
const fewestRows = 100

func suiteNames() (all []string) {
	for _, e := range plan {
		all = append(all, e.suite.name)
	}
	return slices.Compact(all)
}

func engineNames() (all []string) {
	for _, e := range plan {
		all = append(all, e.suite.engines...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// choose narrows the plan to what the options ask for.
func choose(o options) (chosen []experiment, err error) {
	if err := cmp.Or(
		trial.CheckNames("suites", o.suites, append(suiteNames(), "all")),
		trial.CheckNames("engines", o.engines, engineNames()),
		trial.CheckNames("keys", o.keys, []string{dense, random, text}),
	); err != nil {
		return nil, err
	}
	if slices.Min(append([]int{int(o.ops)}, o.rows...)) < fewestRows {
		return nil, fmt.Errorf("-rows and -ops must be at least %d", fewestRows)
	}
	for _, e := range plan {
		wanted := len(o.suites) == 0 && e.headline || slices.Contains(o.suites, "all") || slices.Contains(o.suites, e.suite.name)
		if !wanted || len(o.keys) > 0 && !slices.Contains(o.keys, e.keys) || len(e.engines(o)) == 0 {
			continue
		}
		sizes := o.rows
		if len(sizes) == 0 {
			sizes = []int{e.rows}
		}
		for _, e.rows = range sizes {
			if !slices.ContainsFunc(chosen, func(c experiment) bool { return c.suite == e.suite && c.rows == e.rows && c.keys == e.keys }) {
				chosen = append(chosen, e)
			}
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("none of the chosen suites has these engines and kinds of key")
	}
	return chosen, nil
}

func (e experiment) engines(o options) []string {
	return slices.DeleteFunc(slices.Clone(e.suite.engines), func(name string) bool {
		if len(o.engines) > 0 {
			return !slices.Contains(o.engines, name)
		}
		return slices.Contains(e.without, name) || len(o.suites) == 0 && slices.Contains(e.once, name)
	})
}
