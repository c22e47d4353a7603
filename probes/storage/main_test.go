package main

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestEveryPartRunsAndLeavesNothing(t *testing.T) {
	var out strings.Builder
	dir := t.TempDir()
	if err := run(&out, dir, 2000, 1, spans, slices.DeleteFunc(slices.Clone(partNames), func(name string) bool { return name == "preemption" })); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Reopening", "the unique string", "p99 against idle", "against a new store", "most heap", "move the non-unique key", "Close and the next open", "against the full table"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left %v: %v", left, err)
	}
}

func TestPreemptionIsNotClaimedForACompactionThatIsOverAtOnce(t *testing.T) {
	if err := run(io.Discard, t.TempDir(), 2000, 1, spans, []string{"preemption"}); !errors.Is(err, errNothingToPreempt) {
		t.Errorf("got %v", err)
	}
}
