package main

import (
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/probes/internal/trial"
)

func TestReportsEveryFigure(t *testing.T) {
	s := settings{dir: t.TempDir(), clients: trial.Sizes{4}, period: 50 * time.Millisecond, trials: 1, timeout: time.Second, failovers: 1}
	var out strings.Builder
	if err := s.run(&out); err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{"Propose, 4 at a time", "Barrier and Get, 4 at a time", "the leader stops", "TransferLeadership"} {
		if !strings.Contains(out.String(), row) {
			t.Errorf("the report lacks %q:\n%s", row, &out)
		}
	}
}
