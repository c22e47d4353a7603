package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/worktable/worktable/examples/catalog/archive"
	"github.com/worktable/worktable/probes/internal/trial"
)

// A sample is what someone who looks for one package might ask. So a word or a section comes up as often as
// packages have it.
type sample struct {
	archive.Package
	id                          int // in SQLite
	words                       []string
	first, both, either, butNot string // those, for FTS5
	tag, on, maintainer         string
	token                       string // for the page behind the package, by size
}

func takeSamples(db *archive.DB, index archive.Index, n int) (samples []sample, err error) {
	random := rand.New(rand.NewPCG(1, 2))
	view := db.View()
	defer view.Close()
	for _, id := range random.Perm(len(index.Packages)) {
		d, _ := archive.Show(view, index.Packages[id].Name)
		p, words := d.Package, slices.Compact(slices.Sorted(slices.Values(archive.Words(d.Package.Summary))))
		if len(words) < 2 || len(p.Tags) == 0 || len(d.Dependencies) == 0 || p.Maintainer == "" {
			continue
		}
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		a, b := `"`+words[0]+`"`, `"`+words[1]+`"`
		x := sample{
			Package: p, id: id, words: words[:2], first: a, both: a + " AND " + b, either: a + " OR " + b, butNot: a + " NOT " + b,
			tag: p.Tags[random.IntN(len(p.Tags))], on: d.Dependencies[random.IntN(len(d.Dependencies))].On, maintainer: d.Maintainer.Name,
		}
		bySize := view.Package.BySize()
		if _, x.token, err = bySize.Page("", view.Package.Len()-bySize.After(p).Count()); err != nil {
			return nil, err
		}
		if x.token != "" { // the largest package has no page behind it
			samples = append(samples, x)
		}
		if len(samples) == n {
			break
		}
	}
	if len(samples) == 0 {
		return nil, errors.New("no package has a maintainer, a tag, a dependency and a description of two words")
	}
	return samples, nil
}

func measureQueries(out io.Writer, o options, index archive.Index) (err error) {
	theirs, err := loadSQLite(index)
	if err != nil {
		return err
	}
	ours := archive.NewDB()
	defer func() { err = errors.Join(err, ours.Close(), theirs.db.Close()) }()
	if _, err := archive.Load(ours, index); err != nil {
		return err
	}
	samples, err := takeSamples(ours, index, int(o.samples))
	if err != nil {
		return err
	}
	runtime.GC()
	table := trial.NewTable("Query", "WorkTable", "SQLite", "Times faster")
	var ratios []float64
	for _, q := range queries {
		if !strings.Contains(q.name, o.only) {
			continue
		}
		results, err := compare(o, q, ours, theirs, samples)
		if err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
		a, b := results["WorkTable"][perCall], results["SQLite"][perCall]
		ratios = append(ratios, trial.Ratio(b, a))
		table.Add(q.name, a.Format(trial.Nanos), b.Format(trial.Nanos), trial.Times(trial.Ratio(b, a)))
	}
	if len(ratios) == 0 {
		return fmt.Errorf("no query has %q in its name", o.only)
	}
	logs := 0.0
	for _, ratio := range ratios {
		logs += math.Log(ratio)
	}
	fmt.Fprintf(out, "## Queries\n\nBoth are in memory. SQLite has covering indexes, FTS5 and prepared statements, and is called through database/sql.\n"+
		"A time is the mean over %d requests, with the words, sections and so on of random packages.\n\n", len(samples))
	table.Print(out)
	fmt.Fprintf(out, "- The least: %s\n- The geometric mean: %s\n\n",
		trial.AtLeast(slices.Min(ratios), 1, trial.Times), trial.AtLeast(math.Exp(logs/float64(len(ratios))), 5, trial.Times))
	return nil
}

// compare holds every timed answer of both sides against SQLite's first.
func compare(o options, q query, ours *archive.DB, theirs *sqlite, samples []sample) (trial.Results, error) {
	want := make([]any, len(samples))
	for i, x := range samples {
		want[i] = q.theirs(theirs, x)
	}
	if theirs.err != nil {
		return nil, theirs.err
	}
	if !slices.ContainsFunc(want, func(answer any) bool { return !isEmpty(answer) }) {
		return nil, errors.New("every answer is empty")
	}
	check := func(i int, got any) error {
		if !reflect.DeepEqual(got, want[i]) && (!isEmpty(got) || !isEmpty(want[i])) {
			return fmt.Errorf("the answers differ for %+v:\n%+v\nand SQLite's is\n%+v", samples[i], got, want[i])
		}
		return nil
	}
	return trial.Run(o.trials,
		repeating(o, "WorkTable", len(samples), func(i int) (any, error) {
			view := ours.View()
			defer view.Close()
			return q.ours(view, samples[i])
		}, check),
		repeating(o, "SQLite", len(samples), func(i int) (any, error) {
			answer := q.theirs(theirs, samples[i])
			return answer, theirs.err
		}, check))
}

// isEmpty makes no difference between a nil slice and an empty one.
func isEmpty(answer any) bool {
	switch fmt.Sprint(answer) {
	case "0", "[]", "{0 [] false}":
		return true
	}
	return false
}
