package engine

import (
	"encoding/json"
	"flag"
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

var plantFaults = flag.Bool("faults", false, "plant each fault of testdata/faults.txt, and check that its test fails")

// A fault is an edit that breaks the engine.
type fault struct {
	file, test, effect string
	old, planted       []string // lines
}

func readFaults(t *testing.T) (faults []fault) {
	text, err := os.ReadFile("testdata/faults.txt")
	must(t, err)
	for line := range strings.Lines(string(text)) {
		first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch last := len(faults) - 1; first {
		case "", "#":
		case "-":
			faults[last].old = append(faults[last].old, regexp.QuoteMeta(rest))
		case "+":
			faults[last].planted = append(faults[last].planted, rest)
		default:
			test, effect, _ := strings.Cut(rest, " ")
			faults = append(faults, fault{file: first, test: test, effect: effect})
		}
	}
	return faults
}

// plant returns a file's source with the fault in it, switched on by an environment variable so that one
// build serves them all: the function that it lies in starts with a faulty copy of its own body.
func (f fault) plant(t *testing.T, source string) string {
	file, err := parser.ParseFile(token.NewFileSet(), f.file, source, parser.SkipObjectResolution)
	must(t, err)
	old, found, planted := regexp.MustCompile(strings.Join(f.old, `\s+`)), 0, ""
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
			planted = fmt.Sprintf("%s\nif plantedFault == %q {%s\n} // %s\n%s", source[:start], f.effect, body, endOfFault, source[start:])
		}
	}
	if found != 1 {
		t.Fatalf("%s has the text of the fault %q %d times; bring testdata/faults.txt up to date", f.file, f.effect, found)
	}
	return planted
}

const endOfFault = "$" // which is in no Go code

// TestFaults checks that each fault can still be planted. With -faults it also builds the package with
// them, without changing any file, and runs the test that must catch each.
func TestFaults(t *testing.T) {
	faults := readFaults(t)
	sources := map[string]string{"planted.go": `package engine; import "os"; var plantedFault = os.Getenv("FAULT")`}
	for _, f := range faults {
		if sources[f.file] == "" {
			source, err := os.ReadFile(f.file)
			must(t, err)
			sources[f.file] = string(source)
		}
		sources[f.file] = f.plant(t, sources[f.file])
	}
	if !*plantFaults {
		return
	}
	binary := buildWith(t, sources)
	run := func(test, fault string) (string, error) {
		cmd := exec.CommandContext(t.Context(), binary, "-test.failfast", "-test.timeout=1m", "-test.run", "^"+test+"$")
		cmd.Env = append(os.Environ(), "FAULT="+fault)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	var tests []string
	for _, f := range faults {
		tests = append(tests, f.test)
		t.Run(f.effect, func(t *testing.T) {
			if out, _ := run(f.test, f.effect); !strings.Contains(out, "--- FAIL: "+f.test) {
				t.Errorf("%s did not catch it:\n%s", f.test, out)
			}
		})
	}
	if out, err := run("("+strings.Join(tests, "|")+")", ""); err != nil {
		t.Errorf("the tests fail with no fault too:\n%s", out)
	}
}

// buildWith returns the package's test binary, built with some files replaced.
func buildWith(t *testing.T, sources map[string]string) (binary string) {
	dir, replace := t.TempDir(), map[string]string{}
	for name, source := range sources {
		replace[name] = filepath.Join(dir, name)
		must(t, os.WriteFile(replace[name], []byte(source), 0o600))
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	must(t, err)
	overlay, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "faulty.test")
	must(t, os.WriteFile(overlay, text, 0o600))
	if out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-o", binary, "-overlay", overlay, "-vet=off").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}
