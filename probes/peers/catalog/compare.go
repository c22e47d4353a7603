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
	dependency                  archive.Dependency
	tag, maintainer             string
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
			tag: p.Tags[random.IntN(len(p.Tags))], dependency: d.Dependencies[random.IntN(len(d.Dependencies))], maintainer: d.Maintainer.Name,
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
	ours, written := archive.NewDB(), archive.NewDB()
	defer func() { err = errors.Join(err, ours.Close(), written.Close(), theirs.db.Close()) }()
	if err := errors.Join(insertAll(ours, index), insertAll(written, index)); err != nil {
		return err
	}
	samples, err := takeSamples(ours, index, 2*int(o.samples))
	if err != nil {
		return err
	}
	earlier, samples := samples[(len(samples)+1)/2:], samples[:(len(samples)+1)/2]
	runtime.GC()
	table := trial.NewTable("Query", "SQLite", "WorkTable", "Times faster", "After a write", "Times faster")
	var ratios, afterWrites []float64
	for _, q := range queries {
		if !strings.Contains(q.name, o.only) {
			continue
		}
		for start := o.now(); len(earlier) > 0 && o.now()-start < float64(o.warm); {
			if _, err := q.ask(ours, earlier[rand.IntN(len(earlier))]); err != nil {
				return err
			}
		}
		results, err := compare(o, q, ours, written, theirs, samples)
		if err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
		sql, atRest, afterWrite := results["SQLite"][perCall], results["WorkTable"][perCall], results["written"][perCall]
		ratios, afterWrites = append(ratios, trial.Ratio(sql, atRest)), append(afterWrites, trial.Ratio(sql, afterWrite))
		table.Add(q.name, sql.Format(trial.Nanos), atRest.Format(trial.Nanos), trial.Times(trial.Ratio(sql, atRest)),
			afterWrite.Format(trial.Nanos), trial.Times(trial.Ratio(sql, afterWrite)))
	}
	if len(ratios) == 0 {
		return fmt.Errorf("no query has %q in its name", o.only)
	}
	fmt.Fprintf(out, "## Queries\n\nBoth are in memory. SQLite has covering indexes, FTS5 and prepared statements, and is called through database/sql.\n"+
		"A time is the mean over %d requests, with the words, sections and so on of random packages.\n"+
		"WorkTable is timed on tables that have served such requests since their last write, as between the catalog's reloads,\n"+
		"and on a copy in which each request begins with a write to every table.\n\n", len(samples))
	table.Print(out)
	fmt.Fprintf(out, "- The least: %s\n- The geometric mean: %s\n- After a write, the least is %s and the geometric mean %s\n\n",
		trial.AtLeast(slices.Min(ratios), 1, trial.Times), trial.AtLeast(geometricMean(ratios), 5, trial.Times),
		trial.Times(slices.Min(afterWrites)), trial.Times(geometricMean(afterWrites)))
	return nil
}

func geometricMean(values []float64) float64 {
	logs := 0.0
	for _, value := range values {
		logs += math.Log(value)
	}
	return math.Exp(logs / float64(len(values)))
}

// rewrite writes a row of each table, and leaves it as it was.
func rewrite(db *archive.DB, x sample) error {
	return db.Update(func(tx *archive.DBTx) error {
		return errors.Join(
			tx.Package.Update(x.Package),
			tx.Maintainer.Update(archive.Maintainer{Email: x.Maintainer, Name: x.maintainer}),
			tx.Dependency.Update(x.dependency))
	})
}

// compare holds every timed answer of both sides against SQLite's first.
func compare(o options, q query, ours, written *archive.DB, theirs *sqlite, samples []sample) (trial.Results, error) {
	if q.name == mostDependedOn { // it takes nothing from a sample
		samples = samples[:1]
	}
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
		repeating(o, "WorkTable", len(samples), func(i int) (any, error) { return q.ask(ours, samples[i]) }, check),
		repeating(o, "written", len(samples), func(i int) (any, error) {
			if err := rewrite(written, samples[i]); err != nil {
				return nil, err
			}
			return q.ask(written, samples[i])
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
