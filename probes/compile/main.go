// Compile measures what generated tables cost their package: the processor time to compile it, and the
// size of its archive. It measures the same for a package that imports them. Each table has 5 fields and 3
// indexes, and a function that writes, gets and queries. The importer has one such function.
//
//	go run ./probes/compile
//	go run ./probes/compile -checkout ../older -tables 1,10
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/worktable/worktable/probes/internal/trial"
)

const modulePath = "github.com/worktable/worktable"

func main() {
	tables := trial.Sizes{1, 10, 40, 100}
	flag.Var(&tables, "tables", "numbers of tables in the package")
	checkout := flag.String("checkout", ".", "root of the WorkTable source whose generator and runtime are measured")
	trials := flag.Int("trials", 1, "compilations of each package")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, *checkout, tables, *trials); err != nil {
		log.Fatal("compile: ", err)
	}
}

func run(w io.Writer, checkout string, tables []int, trials int) (err error) {
	dir, err := os.MkdirTemp("", "worktable-compile-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	m := module(dir)
	if err := m.create(checkout); err != nil {
		return err
	}
	report := trial.NewTable("Tables", "Processor time", "A table", "Archive", "A table", "Importer's time", "Its archive")
	for _, count := range tables {
		name := fmt.Sprint("tables", count)
		if err := m.generate(name, count); err != nil {
			return err
		}
		times, size, err := m.measure(name, trials)
		if err != nil {
			return err
		}
		importerTimes, importerSize, err := m.measure(filepath.Join(name, "importer"), trials)
		if err != nil {
			return err
		}
		report.Add(trial.Count(count), times.Format(trial.Nanos), trial.Nanos(times.Median()/float64(count)),
			trial.Bytes(size), trial.Bytes(size/float64(count)), importerTimes.Format(trial.Nanos), trial.Bytes(importerSize))
	}
	fmt.Fprintf(w, "%s\n\nThe times leave out the go command's own. What the package imports is compiled beforehand.\n\n", trial.Machine())
	report.Print(w)
	return nil
}

// A module is the directory of a scratch module.
type module string

func (m module) path(names ...string) string {
	return filepath.Join(string(m), filepath.Join(names...))
}

// goCommand returns the processor time of the command and of all that it ran.
func (m module) goCommand(dir string, args ...string) (time.Duration, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = m.path(dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("go %s: %w\n%s", args[0], err, bytes.TrimSpace(out))
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

// create gives the module the checkout's requirements, so that it needs no download, and fills the build
// cache with all that generated code imports.
func (m module) create(checkout string) error {
	root, err := filepath.Abs(checkout)
	if err != nil {
		return err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return fmt.Errorf("-checkout must be the root of WorkTable's source: %w", err)
		}
		if err := os.WriteFile(m.path(name), text, 0o666); err != nil {
			return err
		}
	}
	if _, err := m.goCommand("", "mod", "edit", "-module=example.com/scratch", "-require="+modulePath+"@v0.0.0", "-replace="+modulePath+"="+root); err != nil {
		return err
	}
	if err := m.generate("warm", 1); err != nil {
		return err
	}
	_, err = m.goCommand("warm", "build")
	return err
}

const tableSource = `
type Row%[1]d struct {
	ID    uint64 "wt:\"pk,auto\""
	Name  string "wt:\"unique\""
	Group int32  "wt:\"index\""
	Price int64
	Note%[1]d string
}
`

// The rows differ in a field's name, or the compiler could share generic code between the tables.
const useSource = `
func Use%[1]d(db *DB, row Row%[1]d) ([]Row%[1]d, error) {
	if held, ok := db.Row%[1]d.GetByName(row.Name); ok {
		return db.Row%[1]d.ByGroup().Eq(held.Group).Collect(), nil
	}
	_, err := db.Row%[1]d.Insert(row)
	return nil, err
}
`

func (m module) generate(name string, tables int) error {
	write := func(file, each string) error {
		text := []byte("package tables\n")
		for n := range tables {
			text = fmt.Appendf(text, each, n)
		}
		return os.WriteFile(m.path(name, file), text, 0o666)
	}
	if err := errors.Join(os.MkdirAll(m.path(name), 0o777), write("tables.go", tableSource)); err != nil {
		return err
	}
	if _, err := m.goCommand(name, "tool", "worktablegen"); err != nil {
		return err
	}
	if err := errors.Join(write("use.go", useSource), os.Mkdir(m.path(name, "importer"), 0o777)); err != nil {
		return err
	}
	return os.WriteFile(m.path(name, "importer", "use.go"), fmt.Appendf(nil, importerSource, name), 0o666)
}

const importerSource = `package tables

import tables "example.com/scratch/%s"

func Use(db *tables.DB, row tables.Row0) ([]tables.Row0, error) {
	if held, ok := db.Row0.GetByName(row.Name); ok {
		return db.Row0.ByGroup().Eq(held.Group).Collect(), nil
	}
	_, err := db.Row0.Insert(row)
	return nil, err
}
`

func (m module) measure(name string, trials int) (times trial.Sample, archive float64, err error) {
	results, err := trial.Run(trials, trial.Contender{Name: name, Run: func() (trial.Metrics, error) { return m.compile(name) }})
	if err != nil {
		return nil, 0, err
	}
	return results[name]["time"], results[name]["archive"].Median(), nil
}

func (m module) compile(name string) (trial.Metrics, error) {
	// A change to the source keeps the build cache from answering.
	change := fmt.Appendf(nil, "package tables\n\nconst compiledAt int64 = %d\n", time.Now().UnixNano())
	if err := os.WriteFile(m.path(name, "change.go"), change, 0o666); err != nil {
		return nil, err
	}
	archive := m.path(name + ".a")
	spent, err := m.goCommand(name, "build", "-o", archive)
	if err != nil {
		return nil, err
	}
	// The same command again finds everything in the cache, and so takes only what the go command needs itself.
	overhead, err := m.goCommand(name, "build", "-o", archive)
	if err != nil {
		return nil, err
	}
	if spent <= overhead {
		return nil, fmt.Errorf("%s took no time to compile", name)
	}
	info, err := os.Stat(archive)
	if err != nil {
		return nil, err
	}
	return trial.Metrics{"time": float64(spent - overhead), "archive": float64(info.Size())}, nil
}
