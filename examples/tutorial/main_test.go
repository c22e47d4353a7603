package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r", "")
}

// printed returns the output of one run.
func printed(t *testing.T) string {
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	stdout := os.Stdout
	os.Stdout = out
	main()
	os.Stdout = stdout
	if err := out.Close(); err != nil {
		t.Fatal(err)
	}
	return read(t, out.Name())
}

func TestRunsAsTheTutorialSays(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	if first := printed(t); !strings.Contains(read(t, "../../docs/tutorial.md"), "```\n"+first+"```") {
		t.Errorf("the tutorial does not show the first run:\n%s", first)
	}
	if second := printed(t); !strings.Contains(second, "ran reminders\nqueued: 2 before and 1 now") {
		t.Errorf("the second run does not continue:\n%s", second)
	}
}

func TestTheTutorialsBlocksAddUpToTheProgram(t *testing.T) {
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, "../../docs/tutorial.md"), -1) {
		blocks = append(blocks, match[1])
	}
	_, program, _ := strings.Cut(read(t, "main.go"), "\n")
	if got := strings.Join(blocks, "\n"); got != program {
		t.Errorf("a reader who pastes each block gets:\n%s", got)
	}
}
