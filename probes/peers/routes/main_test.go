package main

import (
	"strings"
	"testing"
)

func TestMatchesAgreeWithStateDB(t *testing.T) {
	var out strings.Builder
	if err := run(&out, 5000, 2000, 1); err != nil || !strings.Contains(out.String(), "| inside a random route | 100% |") {
		t.Errorf("%v\n%s", err, &out)
	}
}
