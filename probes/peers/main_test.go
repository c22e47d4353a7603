package main

import (
	"encoding/xml"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/worktable/worktable/probes/peers/internal/engines"
)

func TestMain(m *testing.M) {
	serveIfChild()
	os.Exit(m.Run())
}

// A run fails if an engine's answers differ from the model's or another engine's.
func TestEnginesAgree(t *testing.T) {
	tiny, err := choose(options{suites: []string{"all"}, rows: []int{1000}, ops: 2000})
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range tiny {
		t.Run(e.suite.name+"/"+e.keys, func(t *testing.T) {
			var out strings.Builder
			args := []string{"-suites", e.suite.name, "-keys", e.keys, "-engines", strings.Join(e.suite.engines, ","),
				"-rows", "1000", "-ops", "2000", "-trials", "1", "-dir", t.TempDir()}
			if err := run(t.Context(), args, &out, io.Discard); err != nil {
				t.Fatal(err)
			}
			_, tables, _ := strings.Cut(out.String(), "### 1,000 rows")
			for _, engine := range e.suite.engines {
				if holdsKeys := engine != "congee" || e.keys != text; holdsKeys != strings.Contains(tables, "| "+engine+" ") {
					t.Errorf("%s is wrongly in or out of the report:\n%s", engine, tables)
				}
			}
		})
	}
}

func TestQuickHasStateDB(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), strings.Fields("-quick -rows 300 -ops 400"), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), "| statedb ") {
		t.Errorf("the report is:\n%s", &out)
	}
}

func TestChartShowsEveryPanel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chart.svg")
	args := []string{"-engines", "worktable,maps", "-rows", "200", "-ops", "200", "-trials", "1", "-chart", path}
	if err := run(t.Context(), args, io.Discard, io.Discard); err != nil {
		t.Fatal(err)
	}
	svg, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var chart struct {
		Rects []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal(svg, &chart); err != nil {
		t.Fatal(err)
	}
	if want := 1 + 2*len(memorySuite.panels) + len(diskSuite.panels); len(chart.Rects) != want {
		t.Errorf("%d rectangles, want %d", len(chart.Rects), want)
	}
}

func TestDisagreementIsCaught(t *testing.T) {
	agreed := agreement{}
	for _, engine := range []string{"first", "second"} {
		if err := agreed.check(engine, map[string]uint64{getByID: 1}); err != nil {
			t.Fatal(err)
		}
	}
	if err := agreed.check("third", map[string]uint64{getByID: 2}); err == nil || !strings.Contains(err.Error(), "first") {
		t.Errorf("error = %v", err)
	}
}

type acceptsDuplicates struct{ engines.Table }

func (acceptsDuplicates) Insert(engines.Item) error { return nil }

type lacksRefIndex struct{ engines.Table }

func (lacksRefIndex) GetByRef(string) (engines.Item, bool) { return engines.Item{}, false }

type lacksGroupIndex struct{ engines.Table }

func (lacksGroupIndex) Group(uint64) uint64 { return 0 }

func TestModelCatchesAFaultyEngine(t *testing.T) {
	const rows = 5000
	var m meter
	table, err := engines.Tables[engines.Maps]()
	if err != nil {
		t.Fatal(err)
	}
	if err := table.Load(m.source.Rows(0, rows)); err != nil {
		t.Fatal(err)
	}
	want, digests := m.newModel(rows), table.Scan(0, math.MaxInt)
	if err := want.check(table, digests); err != nil {
		t.Fatal(err)
	}
	for _, faulty := range []engines.Table{acceptsDuplicates{table}, lacksRefIndex{table}, lacksGroupIndex{table}} {
		if want.check(faulty, digests) == nil {
			t.Errorf("%T passed", faulty)
		}
	}
	want.set([]int{17}, 1)
	if want.check(table, digests) == nil {
		t.Error("a lost update passed")
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-suites memroy":               "memroy",
		"-engines redis":               "redis",
		"-rows 5":                      "at least",
		"-trials -1":                   "-trials",
		"-suites ycsb -engines pebble": "none of",
		"memory":                       "-suites",
	} {
		if err := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want one with %q", args, err, want)
		}
	}
}
