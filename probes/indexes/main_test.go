package main

import (
	"strings"
	"testing"
)

func TestBackendsAgree(t *testing.T) {
	var out strings.Builder
	if err := run(&out, 2000, 2000, 1); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]int{"congee": 2, "arctic": 3, "btree": 3, "map": 3} {
		if got := strings.Count(out.String(), "| "+name); got != want {
			t.Errorf("%s is in %d tables, want %d:\n%s", name, got, want, &out)
		}
	}
}
