package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/worktable/worktable/cmd/worktablegen/internal/source"
)

// An adviceCase is a paragraph of testdata/advice.txt, which explains the notation.
type adviceCase struct {
	advice, source, file string
	alone                bool
}

var (
	choice     = regexp.MustCompile(`(?s)«(.*?)¦(.*?)»`)
	ownedNames = regexp.MustCompile(`\b((?:DB)?[TUV])((?:Reader|Key|Table|View)?)\b`)
)

func readAdviceCases(t *testing.T) (cases []adviceCase) {
	text := strings.ReplaceAll(readFile(t, "../../testdata/advice.txt"), "\r", "")
	for n, paragraph := range strings.Split(text, "\n\n")[1:] {
		// The cases share a package, so each gets names of its own.
		advice, code, _ := strings.Cut(ownedNames.ReplaceAllString(paragraph, fmt.Sprintf("${1}%d$2", n)), "\n")
		advice, alone := strings.CutPrefix(advice, "alone: ")
		cases = append(cases, adviceCase{advice, code, fmt.Sprintf("case%d.go", n), alone})
	}
	return cases
}

// writeCases writes a package with one side, "$1" or "$2", of every choice.
func writeCases(t *testing.T, dir string, cases []adviceCase, side string) {
	imports := map[string]string{
		"time.": "time", "sql.": "database/sql", "url.": "net/url", "wt.": modulePath + "/runtime",
		"other.": "example.com/scratch/other",
	}
	for _, c := range cases {
		head, code := "package cases\n", choice.ReplaceAllString(c.source, side)
		for qualifier, path := range imports {
			if strings.Contains(code, qualifier) {
				head += fmt.Sprintf("import %s %q\n", strings.TrimSuffix(qualifier, "."), path)
			}
		}
		writeFile(t, filepath.Join(dir, c.file), head+code+"\n")
	}
	writeFile(t, filepath.Join(dir, "imports.go"),
		fmt.Sprintf("package cases\nimport (_ %q; _ %q; _ \"net/netip\"; _ \"time\"; _ \"context\"; _ \"iter\")\n", modulePath+"/runtime", modulePath+"/runtime/impl"))
}

// writeOtherPackages writes the package that cases import as other, and two that only it imports.
func writeOtherPackages(t *testing.T, module string) {
	const coded = `
type Coded struct{ A complex128 'wt:"codec=Wave"' }
type wave struct{}
var Wave wave
func (wave) Append(dst []byte, _ complex128) ([]byte, error) { return dst, nil }
func (wave) Decode([]byte) (complex128, error) { return 0, nil }
`
	writeSource(t, filepath.Join(module, "far", "far.go"), "package far"+coded)
	writeSource(t, filepath.Join(module, "other", "internal", "deep", "deep.go"), "package deep"+coded)
	writeSource(t, filepath.Join(module, "other", "other.go"), `package other
import ("example.com/scratch/far"; "example.com/scratch/other/internal/deep")
type Row struct{ ID int 'wt:"pk"'; closed bool }
type Keyed struct{ ID int 'wt:"pk"' }
type Cached struct{ Spec string; cache []int; zone *int }
type Hooked struct{ Name string; Hook func() }
type Boxed[T any] struct{ Name string; Value T }
type Boxes struct{ Hook Boxed[func()]; Size Boxed[int] }
type Login struct{ PIN PIN }
type PIN string
func (p PIN) MarshalText() ([]byte, error) { return []byte(p), nil }
func (p *PIN) UnmarshalText([]byte) error { return nil }
type Shut struct{ _ int 'wt:"pk=closed"'; closed bool }
type Unexported struct{ A complex128 'wt:"codec=wave"' }
type Far struct{ A far.Coded }
type Deep = deep.Coded`+coded)
}

func TestAdviceWorksWhenFollowed(t *testing.T) {
	t.Parallel()
	cases, module := readAdviceCases(t), scratchModule(t)
	writeOtherPackages(t, module)
	groups := [][]adviceCase{slices.DeleteFunc(slices.Clone(cases), func(c adviceCase) bool { return c.alone })}
	for _, c := range cases {
		if c.alone {
			groups = append(groups, []adviceCase{c})
		}
	}
	var dirs []string
	for i, group := range groups {
		dirs = append(dirs, filepath.Join(module, fmt.Sprint("wrong", i)))
		writeCases(t, dirs[i], group, "$1")
	}
	// Beside a stored table, every other one would have to say that it is not.
	mended := map[bool][]adviceCase{}
	for _, c := range cases {
		stored := strings.Contains(c.source, "persist")
		mended[stored] = append(mended[stored], c)
	}
	for stored, group := range mended {
		dirs = append(dirs, filepath.Join(module, fmt.Sprint("mended", stored)))
		writeCases(t, dirs[len(dirs)-1], group, "$2")
	}
	opts, err := parseArgs(dirs, t.Output())
	must(t, err)
	pkgs, err := source.Load(opts.dirs, opts.output, opts.build)
	must(t, err)

	var given []string
	for i, group := range groups {
		_, err := generate(pkgs[i], opts)
		lines := strings.Split(fmt.Sprint(err), "\n")
		for _, c := range group {
			advises := func(line string) bool {
				return strings.Contains(line, c.advice) && (c.alone || strings.Contains(line, c.file))
			}
			if !slices.ContainsFunc(lines, advises) {
				t.Errorf("%s does not get the advice: %s\n%s", c.file, c.advice, c.source)
			}
		}
		given = append(given, lines...)
	}
	checkEveryAdviceIsGiven(t, strings.Join(given, "\n"))
	for _, pkg := range pkgs[len(groups):] {
		code, err := generate(pkg, opts)
		must(t, err)
		typeCheck(t, pkg, code)
	}
}

var verb = regexp.MustCompile(`%(\[\d\])?[a-z]`)

// checkEveryAdviceIsGiven looks in the generator's source for messages of the form "what is wrong; how
// to mend it", and fails for each that no case has provoked.
func checkEveryAdviceIsGiven(t *testing.T, given string) {
	paths, err := filepath.Glob("internal/*/*.go")
	must(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		must(t, err)
		for node := range ast.Preorder(file) {
			literal, ok := node.(*ast.BasicLit)
			if !ok || !strings.Contains(literal.Value, "; ") {
				continue
			}
			message, err := strconv.Unquote(literal.Value)
			must(t, err)
			missing := func(piece string) bool { return !strings.Contains(given, piece) }
			isElsewhere := func(start string) bool { return strings.HasPrefix(message, start) }
			if slices.ContainsFunc(verb.Split(message, -1), missing) && !slices.ContainsFunc(beyondCases, isElsewhere) {
				t.Errorf("%s: testdata/advice.txt has no case for: %s", path, message)
			}
		}
	}
}

// beyondCases starts the messages that no case can provoke.
var beyondCases = []string{
	"-type:", "%s has no primary key;", " (not read:", "found no Go files", "%s is already generated here", // about flags and files
	"%v; change the struct", // for a description that the generator's own checks should have refused
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

// typeCheck checks a package together with its output, which costs far less than compiling so many tables.
func typeCheck(t *testing.T, pkg *source.Package, output []byte) {
	file, err := parser.ParseFile(pkg.Fset, defaultOutput, output, parser.SkipObjectResolution)
	must(t, err)
	config := types.Config{
		Error: func(err error) { t.Error(err) },
		Importer: importerFunc(func(path string) (*types.Package, error) {
			for _, imported := range pkg.Types.Imports() {
				if imported.Path() == path {
					return imported, nil
				}
			}
			return nil, errors.New("writeCases does not import it")
		}),
	}
	_, _ = config.Check(pkg.Types.Path(), pkg.Fset, append([]*ast.File{file}, pkg.Files...), nil) // Error has reported each one
}
