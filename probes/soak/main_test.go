package main

import (
	"os"
	"strings"
	"testing"
)

func TestSoakRunsAndLeavesNothing(t *testing.T) {
	var out strings.Builder
	dir := t.TempDir()
	if err := run(&out, dir, 300, 40_000, 2); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"40,000 operations", "8 reopens", "| 4 ", "disk: "} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left %v: %v", left, err)
	}
}
