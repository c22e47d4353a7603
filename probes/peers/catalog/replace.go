package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"slices"

	"github.com/worktable/worktable/examples/catalog/archive"
	"github.com/worktable/worktable/probes/internal/trial"
	wt "github.com/worktable/worktable/runtime"
)

// newerIndex changes one package in a hundred: most get a new version, and the others a new name, which deletes
// one row and inserts another. It returns what Load has to write.
func newerIndex(old archive.Index) (newer archive.Index, want archive.Loaded) {
	newer = archive.Index{Maintainers: old.Maintainers, Packages: slices.Clone(old.Packages), Dependencies: slices.Clone(old.Dependencies)}
	renamed := map[string]bool{}
	const suffix = "~new" // which no real name has
	for i, at := range rand.New(rand.NewPCG(5, 6)).Perm(len(old.Packages))[:(len(old.Packages)+99)/100] {
		if p := &newer.Packages[at]; i%3 == 0 {
			renamed[p.Name], p.Name = true, p.Name+suffix
			want.Packages.Inserted++
		} else {
			p.Version, p.Size = p.Version+"+b1", p.Size+1
			want.Packages.Updated++
		}
	}
	for i := range newer.Dependencies {
		if d := &newer.Dependencies[i]; renamed[d.Package] {
			d.Package += suffix
			want.Dependencies.Inserted++
		} else if i%300 == 0 {
			d.On += suffix
			want.Dependencies.Inserted++
		}
	}
	want.Packages.Deleted, want.Dependencies.Deleted = want.Packages.Inserted, want.Dependencies.Inserted
	return newer, want
}

func written(r wt.Replaced) int { return r.Inserted + r.Updated + r.Deleted }

func measureReplace(out io.Writer, o options, old archive.Index) error {
	newer, want := newerIndex(old)
	results, err := trial.Run(min(o.trials, 3), trial.Contender{Name: "store", Run: func() (trial.Metrics, error) {
		return timeReplace(o, old, newer, want)
	}})
	if err != nil {
		return err
	}
	r, rows := results["store"], len(old.Maintainers)+len(old.Packages)+len(old.Dependencies)
	changed := written(want.Packages) + written(want.Dependencies)
	fmt.Fprint(out, "## Replace\n\nEach is one commit to a store on disk, from rows that are parsed already.\n\n")
	table := trial.NewTable("Load", "Rows written", "Time", "Logged")
	table.Add("InsertMany into an empty store", trial.Count(rows), r["fresh"].Format(trial.Nanos), trial.Bytes(r["fresh log"].Median()))
	table.Add("Replace with a newer index", trial.Count(changed), r["newer"].Format(trial.Nanos), trial.Bytes(r["newer log"].Median()))
	table.Add("The same writes, one by one", trial.Count(changed), "", trial.Bytes(r["by hand log"].Median()))
	table.Add("Replace with the same index", "0", r["same"].Format(trial.Nanos), trial.Bytes(r["same log"].Median()))
	table.Print(out)
	fmt.Fprintf(out, "- Time, over the fresh load's: %s\n- Log, over that of the same writes: %s\n\n",
		trial.AtMost(trial.Ratio(r["newer"], r["fresh"]), 1.0/3, trial.Percent), trial.AtMost(trial.Ratio(r["newer log"], r["by hand log"]), 1, trial.Percent))
	return nil
}

func timeReplace(o options, old, newer archive.Index, want archive.Loaded) (_ trial.Metrics, err error) {
	dir, err := os.MkdirTemp(o.dir, "catalog")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	db, err := archive.OpenDB(dir, wt.WithCheckpointBytes(1<<40)) // a checkpoint would run beside the next step, and empty the log
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	load := func(index archive.Index, want archive.Loaded) func() error {
		return func() error {
			got, err := archive.Load(db, index)
			if err == nil && got != want {
				err = fmt.Errorf("it wrote %+v, not %+v", got, want)
			}
			return err
		}
	}
	metrics := trial.Metrics{}
	for _, step := range []struct {
		name  string
		run   func() error
		after archive.Index
	}{
		{"fresh", func() error { return insertAll(db, old) }, old},
		{"same", load(old, archive.Loaded{}), old},
		{"newer", load(newer, want), newer},
		{"back", load(old, want), old},
		{"by hand", func() error { return writeByHand(db, old, newer) }, newer},
	} {
		runtime.GC()
		logged, start := db.Stats().LogBytes, o.now()
		if err := step.run(); err != nil {
			return nil, fmt.Errorf("%s: %w", step.name, err)
		}
		metrics[step.name], metrics[step.name+" log"] = o.now()-start, float64(db.Stats().LogBytes-logged)
		if !holds(db, step.after) {
			return nil, fmt.Errorf("%s: the tables do not hold the index", step.name)
		}
	}
	return metrics, nil
}

func insertAll(db *archive.DB, index archive.Index) error {
	return db.Update(func(tx *archive.DBTx) error {
		_, a := tx.Maintainer.InsertMany(index.Maintainers)
		_, b := tx.Package.InsertMany(index.Packages)
		_, c := tx.Dependency.InsertMany(index.Dependencies)
		return errors.Join(a, b, c)
	})
}

// writeByHand writes the rows that newerIndex has changed, and no others.
func writeByHand(db *archive.DB, old, newer archive.Index) error {
	return db.Update(func(tx *archive.DBTx) (failed error) {
		note := func(_ any, err error) { failed = errors.Join(failed, err) }
		for i, d := range newer.Dependencies {
			if before := old.Dependencies[i]; d != before {
				note(nil, tx.Dependency.Delete(archive.DependencyKey{Package: before.Package, On: before.On}))
				note(tx.Dependency.Insert(d))
			}
		}
		for i, p := range newer.Packages {
			before := old.Packages[i]
			if p.Name != before.Name {
				note(nil, tx.Package.Delete(before.Name))
			}
			if p.Name != before.Name || p.Version != before.Version {
				note(tx.Package.Upsert(p))
			}
		}
		return failed
	})
}

func holds(db *archive.DB, index archive.Index) bool {
	lacksPackage := func(want archive.Package) bool {
		got, _ := db.Package.Get(want.Name)
		return !reflect.DeepEqual(got, want)
	}
	lacksDependency := func(want archive.Dependency) bool {
		got, _ := db.Dependency.Get(archive.DependencyKey{Package: want.Package, On: want.On})
		return got != want
	}
	return db.Maintainer.Len() == len(index.Maintainers) &&
		db.Package.Len() == len(index.Packages) && !slices.ContainsFunc(index.Packages, lacksPackage) &&
		db.Dependency.Len() == len(index.Dependencies) && !slices.ContainsFunc(index.Dependencies, lacksDependency)
}
