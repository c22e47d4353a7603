// Package planted checks tests, by building them with faults in the code that they test. It changes no file.
//
// A list of faults is a text file. Each fault starts with a line of its file, the test that catches it, and what goes
// wrong. Its lines with "-" are text that occurs once in the file's functions, and those with "+" replace that.
package planted

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A Fault is an edit that breaks some code.
type Fault struct {
	Test, Effect string

	file         string
	old, planted []string // lines
}

// A Set is some faults, and the files that have them. An environment variable switches one on, so that one build
// serves them all.
type Set struct {
	Faults []Fault

	t       *testing.T
	sources map[string]string // by path
	binary  string
}

// Read plants the faults of a list, whose paths start at root. It fails the test if one no longer fits its file.
func Read(t *testing.T, list, root string) *Set {
	s := &Set{t: t, sources: map[string]string{}}
	for line := range strings.Lines(s.read(list)) {
		first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch last := len(s.Faults) - 1; first {
		case "", "#":
		case "-":
			s.Faults[last].old = append(s.Faults[last].old, regexp.QuoteMeta(rest))
		case "+":
			s.Faults[last].planted = append(s.Faults[last].planted, rest)
		default:
			test, effect, _ := strings.Cut(rest, " ")
			s.Faults = append(s.Faults, Fault{Test: test, Effect: effect, file: filepath.Join(root, first)})
		}
	}
	for _, f := range s.Faults {
		if found := s.plant(f); found != 1 {
			t.Fatalf("%s has the text of the fault %q %d times; bring %s up to date", f.file, f.Effect, found, list)
		}
	}
	return s
}

func (s *Set) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Set) read(path string) string {
	text, err := os.ReadFile(path)
	s.must(err)
	return string(text)
}

const endOfFault = "$" // which is in no Go code

// plant has the function that a fault lies in start with a faulty copy of its own body. It returns how often it has
// found the fault's text.
func (s *Set) plant(f Fault) (found int) {
	source := s.sources[f.file]
	if source == "" {
		source = s.read(f.file)
	}
	file, err := parser.ParseFile(token.NewFileSet(), f.file, source, parser.SkipObjectResolution)
	s.must(err)
	s.sources[filepath.Join(filepath.Dir(f.file), "planted.go")] = fmt.Sprintf(`package %s; import "os"; var plantedFault = os.Getenv("FAULT")`, file.Name)
	old := regexp.MustCompile(strings.Join(f.old, `\s+`))
	for _, declaration := range file.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok {
			continue
		}
		start, end := int(function.Body.Lbrace-file.FileStart)+1, int(function.Body.Rbrace-file.FileStart)
		start += strings.LastIndex(source[start:end], endOfFault) + 1 // behind the copies of other faults
		if matches := len(old.FindAllString(source[start:end], -1)); matches > 0 {
			body := old.ReplaceAllLiteralString(source[start:end], strings.Join(f.planted, "\n"))
			if function.Type.Results == nil {
				body += "\nreturn"
			}
			found += matches
			s.sources[f.file] = fmt.Sprintf("%s\nif plantedFault == %q {%s\n} // %s\n%s", source[:start], f.Effect, body, endOfFault, source[start:])
		}
	}
	return found
}

// Build compiles the tests of the current directory with the faults.
func (s *Set) Build() {
	dir, replace := s.t.TempDir(), map[string]string{}
	for path, source := range s.sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		s.must(os.WriteFile(replace[path], []byte(source), 0o600))
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	s.must(err)
	overlay := filepath.Join(dir, "overlay.json")
	s.binary = filepath.Join(dir, "faulty.test")
	s.must(os.WriteFile(overlay, text, 0o600))
	if out, err := exec.CommandContext(s.t.Context(), "go", "test", "-c", "-o", s.binary, "-overlay", overlay, "-vet=off").CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s", err, out)
	}
}

// Run runs the tests that match a pattern, with the fault that has an effect, or with none if that is "". It follows Build.
func (s *Set) Run(tests, effect string, flags ...string) (output string, err error) {
	cmd := exec.CommandContext(s.t.Context(), s.binary, append([]string{"-test.failfast", "-test.timeout=5m", "-test.run", "^" + tests + "$"}, flags...)...)
	cmd.Env = append(os.Environ(), "FAULT="+effect)
	out, err := cmd.CombinedOutput()
	return string(out), err
}
