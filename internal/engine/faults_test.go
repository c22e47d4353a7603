package engine

import (
	"encoding/json"
	"flag"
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

// plant returns the fault's file with the fault in it.
func (f fault) plant(t *testing.T) []byte {
	source, err := os.ReadFile(f.file)
	must(t, err)
	old := regexp.MustCompile(strings.Join(f.old, `\s+`))
	if n := len(old.FindAll(source, -1)); n != 1 {
		t.Fatalf("%s has the fault's text %d times; bring testdata/faults.txt up to date", f.file, n)
	}
	return old.ReplaceAllLiteral(source, []byte(strings.Join(f.planted, "\n")))
}

// TestFaults checks that each fault can still be planted. With -faults it also builds the package once
// for each, without changing any file, and runs the test that must catch it.
func TestFaults(t *testing.T) {
	for _, f := range readFaults(t) {
		t.Run(f.effect, func(t *testing.T) {
			faulty := f.plant(t)
			if !*plantFaults {
				return
			}
			dir := t.TempDir()
			source, overlay := filepath.Join(dir, f.file), filepath.Join(dir, "overlay.json")
			replace, err := json.Marshal(map[string]map[string]string{"Replace": {f.file: source}})
			must(t, err)
			must(t, os.WriteFile(source, faulty, 0o600))
			must(t, os.WriteFile(overlay, replace, 0o600))
			out, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-failfast", "-run", "^"+f.test+"$").CombinedOutput()
			if !strings.Contains(string(out), "--- FAIL: "+f.test) {
				t.Errorf("%s did not catch it:\n%s", f.test, out)
			}
		})
	}
}
