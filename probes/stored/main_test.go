package main

import (
	"os"
	"strings"
	"testing"
)

func TestMeasuresEverythingAndLeavesNoStore(t *testing.T) {
	var out strings.Builder
	dir := t.TempDir()
	if err := run(&out, 500, 1, dir); err != nil {
		t.Fatal(err)
	}
	if verdicts := strings.Count(out.String(), ": pass") + strings.Count(out.String(), ": MISS"); verdicts != 10 {
		t.Errorf("%d verdicts, want 10:\n%s", verdicts, &out)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, error %v", left, err)
	}
}
