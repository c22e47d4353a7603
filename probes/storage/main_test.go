package main

import (
	"os"
	"strings"
	"testing"
)

func TestEveryPartRunsAndLeavesNothing(t *testing.T) {
	var out strings.Builder
	dir := t.TempDir()
	if err := run(&out, dir, 2000, 1, spans, partNames); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Reopening", "the unique string", "p99 against idle", "against a new store", "most heap", "with preemption", "move the non-unique key", "Close and the next open", "against the full table"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left %v: %v", left, err)
	}
}
