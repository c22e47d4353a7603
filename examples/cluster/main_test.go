package main

import (
	"os"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for the program when it is started as a node.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "node" {
		main()
		return
	}
	m.Run()
}

func TestOrdersSurviveKilledLeader(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil || strings.Count(out.String(), "has all 100 orders") != 3 {
		t.Fatalf("%v\n%s", err, &out)
	}
}
