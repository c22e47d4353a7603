package main

import (
	"strings"
	"testing"
)

const madeUp = "../../../examples/catalog/testdata/Packages"

func runPart(t *testing.T, part string) (report string) {
	t.Helper()
	var out strings.Builder
	if err := run([]string{"-parts", part, "-rows", "2000", "-trials", "1", "-turn", "0", "-warm", "0", "-dir", t.TempDir(), madeUp}, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAndGivesTheRightRows(t *testing.T) {
	if report := runPart(t, "and"); !strings.Contains(report, "| 2,000 ") {
		t.Error(report)
	}
}

func TestReplaceLogsOnlyTheChangedRows(t *testing.T) {
	if report := runPart(t, "replace"); !strings.Contains(report, "same writes: 100% (at most 100%): pass") {
		t.Error(report)
	}
}
