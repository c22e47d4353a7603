//go:build sqlite_fts5

package main

import (
	"strings"
	"testing"

	"github.com/worktable/worktable/examples/catalog/archive"
)

func TestAnswersAgreeWithSQLite(t *testing.T) {
	report := runPart(t, "queries")
	for _, q := range queries {
		if !strings.Contains(report, "| "+q.name) {
			t.Errorf("%s is not in the report:\n%s", q.name, report)
		}
	}
}

func TestWrongAndEmptyAnswersAreCaught(t *testing.T) {
	for want, theirs := range map[string]int{"differ": 1, "empty": 0} {
		q := query{ours: func(*archive.DBView, sample) (any, error) { return 0, nil }, theirs: func(*sqlite, sample) any { return theirs }}
		if _, err := compare(options{trials: 1}, q, archive.NewDB(), archive.NewDB(), &sqlite{}, make([]sample, 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one with %q", err, want)
		}
	}
}
