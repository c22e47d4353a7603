package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestRunsAsTheTutorialSays(t *testing.T) {
	dir := t.TempDir()
	var first, second strings.Builder
	for _, out := range []*strings.Builder{&first, &second} {
		if err := run(dir, out); err != nil {
			t.Fatal(err)
		}
	}
	if !strings.Contains(read(t, "../../docs/tutorial.md"), "```\n"+first.String()+"```") {
		t.Errorf("the tutorial does not show the first run:\n%s", &first)
	}
	if !strings.Contains(second.String(), "ran reminders\nqueued: 2 before and 1 now") {
		t.Errorf("the second run does not continue:\n%s", &second)
	}
}

func TestPagesShowCodeThatCompiles(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for page, code := range map[string]string{
		"../../docs/tutorial.md": read(t, "main.go"),
		"../../README.md":        read(t, "../quickstart/main.go") + read(t, "../../tests/kubernetes/tables.go"),
	} {
		blocks := regexp.MustCompile("(?s)```go\n(?:package main\n)?(.*?)```").FindAllStringSubmatch(read(t, page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s shows no code", page)
		}
		for _, block := range blocks {
			if !strings.Contains(words(code), words(block[1])) {
				t.Errorf("%s shows code that is not compiled:\n%s", page, block[1])
			}
		}
	}
}
