package main

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/cmd/worktablegen/internal/source"

	// The tests build generated code in other processes. This makes go test run them again when the runtime changes.
	_ "github.com/worktable/worktable/runtime/impl"
)

var update = flag.Bool("update", false, "rewrite the outputs and diagnostics in testdata/golden")

const goldenDir = "../../testdata/golden"

var (
	goodCases = []string{"orders", "fields", "keys", "names", "constrained"}
	badCases  = []string{"badtags", "badfields", "badkeys", "badnames", "badshadows", "badsize", "notables"}
)

func TestGolden(t *testing.T) {
	runs := []struct {
		flags string
		cases []string
	}{
		{"", slices.Concat(goodCases, badCases)},
		{"-db Store -type Account -output store_gen.go", []string{"twodbs"}},
		{"-db cache -type Session,Account -output cache_gen.go", []string{"twodbs"}},
		{"-output worktable_gen_test.go", []string{"intests"}},
	}
	for _, r := range runs {
		args := strings.Fields(r.flags)
		for _, name := range r.cases {
			args = append(args, filepath.Join(goldenDir, name))
		}
		opts, err := parseArgs(args, t.Output())
		must(t, err)
		pkgs, err := source.Load(opts.dirs, opts.output, opts.build)
		must(t, err)
		for i, pkg := range pkgs {
			t.Run(r.cases[i], func(t *testing.T) {
				code, err := generate(pkg, opts)
				if !slices.Contains(badCases, r.cases[i]) {
					must(t, err)
					compareGolden(t, filepath.Join(pkg.Dir, opts.output), string(code))
				} else if err == nil {
					t.Fatal("the mistakes were not found")
				} else {
					text := strings.ReplaceAll(err.Error(), pkg.Dir+string(filepath.Separator), "")
					compareGolden(t, filepath.Join(pkg.Dir, "diagnostics.txt"), text+"\n")
				}
			})
		}
	}
}

func compareGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		writeFile(t, path, got)
	}
	gotLines, wantLines := strings.SplitAfter(got, "\n"), strings.SplitAfter(readFile(t, path), "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("%s:%d differs; run the test with -update if that is meant\n got: %q\nwant: %q", path, i+1, gotLines[i], wantLines[i])
		}
	}
}

// The go command leaves testdata out of ./..., so the cases' own tests run from here.
func TestGoldenOutputsRun(t *testing.T) {
	needsCompiler(t)
	t.Parallel()
	args := []string{"test", "-timeout=1m"}
	for _, name := range append(slices.Clone(goodCases), "twodbs", "intests") {
		args = append(args, "./"+name)
	}
	mustGo(t, goldenDir, nil, args...)
}
