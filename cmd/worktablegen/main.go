// Worktablegen generates typed tables from the wt struct tags of a package.
//
// Add it to a module as a tool, as the README shows, and put this line in the package:
//
//	//go:generate go tool worktablegen
//
// docs/tags.md describes the tags and the flags.
package main

import (
	"errors"
	"flag"
	"fmt"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/cmd/worktablegen/internal/emit"
	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/cmd/worktablegen/internal/source"
)

const defaultOutput = "worktable_gen.go"

// Exit codes.
const (
	exitOK = iota
	exitFailed
	exitUsage
)

type options struct {
	dirs   []string // absolute
	output string   // a base name
	db     string
	types  []string
	build  source.Build
	check  bool
}

func main() { os.Exit(run(os.Args[1:], os.Stderr)) }

func run(args []string, stderr io.Writer) int {
	opts, err := parseArgs(args, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return exitOK
	} else if err != nil {
		return exitUsage
	}
	pkgs, err := source.Load(opts.dirs, opts.output, opts.build)
	if err != nil {
		report(stderr, err)
		return exitFailed
	}
	code := exitOK
	for _, pkg := range pkgs {
		if err := process(pkg, opts); err != nil {
			report(stderr, err)
			code = exitFailed
		}
	}
	return code
}

func process(pkg *source.Package, opts options) error {
	old, err := readOutput(filepath.Join(pkg.Dir, opts.output))
	if err != nil {
		return err
	}
	code, err := generate(pkg, opts)
	if err != nil {
		return err
	}
	if opts.check {
		return old.check(code)
	}
	return old.replace(code)
}

func generate(pkg *source.Package, opts options) ([]byte, error) {
	if pkg.Err != nil {
		return nil, pkg.Err
	}
	var mistakes diag.List
	tables, err := model.Build(pkg, opts.types, &mistakes)
	if err != nil {
		return nil, err
	}
	return emit.File(pkg, tables, opts.db, mistakes)
}

func parseArgs(args []string, stderr io.Writer) (opts options, err error) {
	flags := flag.NewFlagSet("worktablegen", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, "Usage: worktablegen [flags] [directory ...]\n\n"+
			"Generates typed tables from the wt struct tags of the package in each directory (default: the current one).\n\n")
		flags.PrintDefaults()
	}
	flags.StringVar(&opts.output, "output", defaultOutput, "`file` to write in the package's directory; one that ends in _test.go takes its tables from the test files")
	flags.StringVar(&opts.db, "db", "DB", "`name` of the generated database type")
	flags.BoolVar(&opts.check, "check", false, "write nothing, and exit 1 if the output is stale or missing")
	flags.Func("type", "comma-separated `structs` to make tables of (default: every struct with a pk clause)", func(list string) error {
		if len(splitList(list)) == 0 {
			return errors.New("name at least one struct")
		}
		opts.types = append(opts.types, splitList(list)...)
		return nil
	})
	flags.StringVar(&opts.build.Tags, "tags", "", "comma-separated build `tags` to read the package with")
	flags.StringVar(&opts.build.GOOS, "goos", "", "operating `system` to read the package for (default: this one)")
	flags.StringVar(&opts.build.GOARCH, "goarch", "", "`architecture` to read the package for (default: this one)")
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	opts.build.Tags = strings.Join(splitList(opts.build.Tags), ",")
	if err = opts.complete(flags.Args()); err != nil {
		report(stderr, err)
	}
	return opts, err
}

func splitList(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func (o *options) complete(dirs []string) error {
	if !token.IsIdentifier(o.db) || strings.HasPrefix(o.db, "_") || o.db == "init" || o.db == "main" {
		return fmt.Errorf("-db %q cannot name a type; use a Go name such as Store", o.db)
	}
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("%s is not a directory; give flags first, then the directory of each package", dir)
		}
		abs, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		if !slices.Contains(o.dirs, abs) {
			o.dirs = append(o.dirs, abs)
		}
	}
	if folder := filepath.Dir(o.output); folder != "." {
		if abs, err := filepath.Abs(folder); err != nil || !slices.Equal(o.dirs, []string{abs}) {
			return fmt.Errorf("-output %s is outside the package; give a file name alone", o.output)
		}
	}
	o.output = filepath.Base(o.output)
	if !source.IsGoFile(o.output) {
		return fmt.Errorf(`-output %q would not be compiled; use a name that ends in .go and does not start with "_" or "."`, o.output)
	}
	return nil
}

// report prints paths relative to the working directory, as the compiler does.
func report(stderr io.Writer, err error) {
	text := err.Error()
	if !errors.As(err, new(diag.List)) && !errors.As(err, new(source.SyntaxError)) {
		text = "worktablegen: " + text
	}
	if wd, err := os.Getwd(); err == nil && filepath.Dir(wd) != wd {
		text = strings.ReplaceAll(text, wd+string(filepath.Separator), "")
	}
	fmt.Fprintln(stderr, text)
}
