package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

// An outcome is what an experiment found.
type outcome struct {
	experiment
	engines []string
	results trial.Results
}

func (o outcome) print(w io.Writer) {
	fmt.Fprintf(w, "### %s\n\nTrials: %d", o.experiment, o.trials)
	for _, engine := range o.once {
		if slices.Contains(o.engines, engine) {
			fmt.Fprintf(w, ", and 1 of %s", engine)
		}
	}
	fmt.Fprint(w, ".\n\n")
	o.suite.report(w, o)
}

// A line is a metric as a table shows it.
type line struct {
	metric string
	unit   trial.Unit
}

func timeLines(metrics ...string) (lines []line) {
	for _, metric := range metrics {
		lines = append(lines, line{metric, trial.Nanos})
	}
	return lines
}

// printFigures writes a line for each metric and a column for each engine.
func (o outcome) printFigures(w io.Writer, lines []line) {
	table := trial.NewTable(append([]string{""}, o.engines...)...)
	for _, l := range lines {
		cells := []string{l.metric}
		for _, engine := range o.engines {
			cells = append(cells, o.results[engine][l.metric].Format(l.unit))
		}
		table.Add(cells...)
	}
	table.Print(w)
}

// printRatios writes how many times as fast as each other engine WorkTable is.
func (o outcome) printRatios(w io.Writer, metrics ...string) {
	if len(o.engines) < 2 || o.engines[0] != engines.WorkTable {
		return
	}
	peers := o.engines[1:]
	table := trial.NewTable(append([]string{"worktable's speed against"}, peers...)...)
	for _, metric := range metrics {
		cells := []string{metric}
		for _, peer := range peers {
			cells = append(cells, trial.Times(o.speedup(metric, engines.WorkTable, peer)))
		}
		table.Add(cells...)
	}
	table.Print(w)
}

func (o outcome) speedup(metric, engine, peer string) float64 {
	return trial.Ratio(o.results[peer][metric], o.results[engine][metric])
}

// speed holds an engine's speed, as a multiple of a peer's, against a target. It is empty if either did not run.
func (o outcome) speed(metric, engine, peer string, target float64) string {
	ratio := o.speedup(metric, engine, peer)
	if math.IsNaN(ratio) {
		return ""
	}
	return peer + " " + trial.AtLeast(ratio, target, trial.Times)
}

func (o outcome) ours(metric string) float64 { return o.results[engines.WorkTable][metric].Median() }

func both(first, second string) string { return strings.Trim(first+"; "+second, "; ") }

// printTargets writes lines of a name, a verdict on what must be reached, and perhaps one on a further aim.
func printTargets(w io.Writer, lines [][]string) {
	headings := []string{"", "Must reach", "Aim"}
	table := trial.NewTable(headings[:len(lines[0])]...)
	for _, cells := range lines {
		table.Add(cells...)
	}
	table.Print(w)
}
