package declare

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

var allPairs = sync.OnceValue(func() Goal { return NewSpace().Goal() })

func TestTheChosenTablesHaveEveryPair(t *testing.T) {
	goal := allPairs()
	t.Logf("%d pairs in a clause, and %d in a table", len(goal.InClause.List()), len(goal.InTable.List()))
	for _, design := range slices.Concat(Chosen...) {
		goal.Reach(design)
	}
	if goal != (Goal{}) {
		t.Errorf("no clause has %v, and no table %v", goal.InClause.List(), goal.InTable.List())
	}
}

// generate runs the generator on the lines of a package, and returns its complaints by line, from 0.
func generate(t *testing.T, lines []string) map[int]string {
	dir := t.TempDir()
	files := map[string]string{"go.mod": "module trial\n\ngo 1.26\n", "trial.go": strings.Join(lines, "\n")}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out, _ := exec.CommandContext(t.Context(), "go", "tool", "worktablegen", dir).CombinedOutput() // it is meant to fail
	complaints := map[int]string{}
	for _, found := range regexp.MustCompile(`trial\.go:(\d+):\d+: (.*)`).FindAllStringSubmatch(string(out), -1) {
		line, _ := strconv.Atoi(found[1])
		complaints[line-1] += found[2]
	}
	if len(complaints) == 0 {
		t.Fatalf("the generator said: %s", out)
	}
	return complaints
}

// The simulation's own programs show that the generator accepts each pair of the cover. This test shows that it
// refuses each other pair, on every kind of key, and that it has no option which the cover does not know.
func TestTheGeneratorRefusesEveryOtherPair(t *testing.T) {
	lines := []string{
		`package trial; import "time"; type Moment = time.Time; type Box[T any] struct{ V T }; type Null[T any] struct{ V T; Valid bool }`,
		"type Options struct{ A int `wt:\"pk,persist,unheard\"` }",
		"type Clauses struct{ A int `wt:\"pk,persist;unheard\"` }",
	}
	targets := map[Key]string{}
	for _, key := range primaryKeys {
		targets[key] = fmt.Sprint("T", len(lines))
		lines = append(lines, trialStruct(targets[key], "", Design{{Options: Persist, Key: key}}))
	}
	first := len(lines)
	for _, design := range otherPairs() {
		clause := design[len(design)-1]
		for _, key := range primaryKeys {
			if key == primaryKeys[0] || clause.Options.Has(Ref|Cascade) && clause.canReferTo(Clause{Options: Fold, Key: key}) {
				lines = append(lines, trialStruct(fmt.Sprint("T", len(lines)), targets[key], design))
			}
		}
	}
	complaints := generate(t, lines)
	for n := 3; n < len(lines); n++ {
		if refused := complaints[n] != ""; refused != (n >= first) {
			t.Errorf("%s: the generator says %q", lines[n], complaints[n])
		}
	}
	// Rules for types, and projections, say nothing of a table.
	known := "type of from " + Programs(Chosen)[0].Source(Second) + Programs(Chosen)[1].Source(Second)
	for _, list := range []string{complaints[1], complaints[2]} {
		for _, word := range regexp.MustCompile(`(?:are|is|,) (\w+)`).FindAllStringSubmatch(strings.Split(list, " or ")[0], -1) {
			if !regexp.MustCompile(`(^|[ ",;])` + word[1] + `[ =,;"]`).MatchString(known) {
				t.Errorf("no table has %s", word[1])
			}
		}
	}
	t.Logf("%d declarations were refused", len(lines)-first)
}

// otherPairs returns a table for each pair of options that is not in the cover, on each key.
func otherPairs() (designs []Design) {
	goal := allPairs()
	const ofClauses = (1<<optionCount - 1) &^ Forms &^ FieldClauses &^ (Unique | NonUnique)
	var all Pairs
	all.add(ofClauses)
	for _, choice := range slices.Concat(primaryChoices, secondaryChoices) { // which are values of one option
		var exclusive Options
		for _, option := range choice {
			exclusive |= option
		}
		all.remove(exclusive)
	}
	for _, pair := range all.List() {
		ends := slices.Collect(pair.Each())
		for _, key := range primaryKeys {
			if pair > 1<<Unique.number() || !goal.InTable.Has(onPrimary(ends[0]), onPrimary(ends[1])) {
				designs = append(designs, Design{{Options: pair, Key: key}})
			}
		}
		for _, key := range secondaryKeys {
			if !goal.InClause.Has(ends[0], ends[1]) && !pair.Has(Auto|StoredName|History) {
				designs = append(designs, Design{{Options: Persist, Key: "int"}, {Options: Unique | pair | key.forms(), Key: key}})
			}
		}
	}
	return append(designs,
		Design{{Options: Persist, Key: "int"}, {Options: NonUnique | Hash, Key: "int"}},
		Design{{Options: Volatile, Key: "int"}, {Options: Unique | Persist, Key: "int"}})
}

// trialStruct returns a table on one line. Its references lead to a target.
func trialStruct(name, target string, design Design) string {
	t := &Table{Name: name, Options: design[0].Options, Releases: always, Historied: always, History: Lifetime}
	t.Columns = make([]Column, LinesColumn+1)
	t.Columns[RevisionColumn] = Column{Field{Kind: Counter}, "Rev", always}
	for n, c := range design {
		if n == 0 && !c.Options.Has(Volatile) {
			c.Options |= Persist
		}
		x := &Index{Number: n, Options: c.Options, Columns: t.addColumns(c.Key, always), Parts: c.parts(), Releases: always}
		x.Refers = when(c.Options.Has(Ref|Cascade), always)
		t.Indexes = append(t.Indexes, x)
	}
	w := &sourceWriter{program: &Program{Tables: []*Table{{Name: target}}}, release: Second}
	w.writeStruct(t)
	w.writeMethods(t)
	return strings.NewReplacer("{\n", "{ ", "\n\n", "; ", "\n", "; ").Replace(strings.TrimSpace(w.String()))
}
