package main

import (
	"strings"
	"testing"
)

func TestReportsEachCountOfGoroutines(t *testing.T) {
	var out strings.Builder
	if err := run(&out, options{rows: 200, ops: 200, trials: 1, goroutines: 3}); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(out.String(), "x)"); got != 2*3*len(loads) {
		t.Errorf("%d figures in:\n%s", got, &out)
	}
}
