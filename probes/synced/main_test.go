package main

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestMeasuresEverythingAndLeavesNoStore(t *testing.T) {
	var out strings.Builder
	dir := t.TempDir()
	if err := run(&out, 500, 1, time.Millisecond, dir); err != nil {
		t.Fatal(err)
	}
	if verdicts := strings.Count(out.String(), ": pass") + strings.Count(out.String(), ": MISS"); verdicts != 3*len(reads) {
		t.Errorf("%d verdicts, want %d:\n%s", verdicts, 3*len(reads), &out)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, error %v", left, err)
	}
}
