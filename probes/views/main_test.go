package main

import (
	"strings"
	"testing"
)

func TestMeasuresEverything(t *testing.T) {
	var out strings.Builder
	if err := run(&out, sizes{changes: 500, largeRows: 2000, views: 100, updates: 5000, writerRows: 200, trials: 1}); err != nil {
		t.Fatal(err)
	}
	if verdicts := strings.Count(out.String(), ": pass") + strings.Count(out.String(), ": MISS"); verdicts != 12 {
		t.Errorf("%d verdicts, want 12:\n%s", verdicts, &out)
	}
}
