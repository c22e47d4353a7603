package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const modulePath = "github.com/worktable/worktable"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// writeSource takes ' for a backquote in Go source, which a raw string cannot hold.
func writeSource(t *testing.T, path, text string) {
	t.Helper()
	writeFile(t, path, strings.ReplaceAll(text, "'", "`"))
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(text), 0o666))
}

func runGo(dir string, env []string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func mustGo(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	out, err := runGo(dir, env, args...)
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

var compile = flag.Bool("compile", false, "also run the slow tests, which compile what they generate")

func needsCompiler(t *testing.T) {
	t.Helper()
	if !*compile {
		t.Skip("it runs with -compile")
	}
}

func checkout(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs("../..")
	must(t, err)
	return root
}

// scratchModule returns a new module with the checkout's requirements, so that it needs no download.
func scratchModule(t *testing.T) string {
	t.Helper()
	needsCompiler(t)
	dir, root := t.TempDir(), checkout(t)
	for _, name := range []string{"go.mod", "go.sum"} {
		writeFile(t, filepath.Join(dir, name), readFile(t, filepath.Join(root, name)))
	}
	mustGo(t, dir, nil, "mod", "edit", "-module=example.com/scratch", "-require="+modulePath+"@v0.0.0", "-replace="+modulePath+"="+root)
	return dir
}

// wantRun runs the generator, and checks its exit code and that it printed each of the phrases.
func wantRun(t *testing.T, code int, args []string, phrases ...string) {
	t.Helper()
	var out strings.Builder
	if got := run(args, &out); got != code {
		t.Fatalf("worktablegen %q exited with %d, want %d\n%s", args, got, code, &out)
	}
	for _, phrase := range phrases {
		if !strings.Contains(out.String(), phrase) {
			t.Errorf("worktablegen %q did not say %q:\n%s", args, phrase, &out)
		}
	}
	if len(phrases) == 0 && out.Len() > 0 {
		t.Errorf("worktablegen %q printed:\n%s", args, &out)
	}
}
