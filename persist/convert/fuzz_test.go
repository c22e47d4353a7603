package convert_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/keyplan"
)

// rolledBack calls use for tables that carry fields in the row and inside its other fields.
func rolledBack(f *testing.F, use func(*deployment)) {
	deploy(f, someFirst(), func(d *deployment) {
		d.upgrade(someSecond())
		d.open(someFirst())
		use(d)
	})
}

// FuzzCarriedValues holds an update and the newer release's return to what Validate lets through. An import
// can store any bytes as a row's nested values.
func FuzzCarriedValues(f *testing.F) {
	var tables []*deployment
	rolledBack(f, func(d *deployment) {
		tables = append(tables, d)
		f.Add(d.row, d.row)
	})
	returns := map[*deployment]*convert.Change{}
	for _, d := range tables {
		newer, _ := laidOut(f, someSecond(), 1, d.packed)
		change, err := convert.Adopt(d.stored, newer, convert.Rules{Unicode: keyplan.UnicodeVersion})
		if err != nil {
			f.Fatal(err)
		}
		returns[d] = change
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		for d, change := range returns {
			if d.stored.Validate(before) != nil || d.stored.Validate(after) != nil {
				continue
			}
			own := after[:len(after)-len(d.stored.CarriedPart(after))]
			updated := d.running.Carrier.Inherit(before, own+d.running.Carrier.Zeros)
			if d.stored.Validate(updated) != nil || updated[:len(own)] != own {
				t.Fatalf("an update to %q gives %q", own, updated)
			}
			for _, row := range []string{before, updated} {
				if whole, err := change.Converter().Convert(row); err == nil && change.To.Validate(whole) != nil {
					t.Fatalf("%q is converted to the bad row %q", row, whole)
				}
			}
		}
	})
}

// withoutEachMember calls visit with each member of each object in a JSON value taken out, one at a time.
func withoutEachMember(value any, visit func()) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			withoutEachMember(element, visit)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			member := value[name]
			delete(value, name)
			visit()
			value[name] = member
			withoutEachMember(member, visit)
		}
	}
}

// FuzzLineage holds all that reads a stored description to what a manifest's checks let through.
func FuzzLineage(f *testing.F) {
	var releases []*keyplan.Plan
	var rows []string
	rolledBack(f, func(d *deployment) {
		for _, release := range []any{firstOrder{}, secondOrder{}, thirdOrder{}} {
			plan, _ := laidOut(f, release, 1, d.packed)
			releases = append(releases, plan)
		}
		rows = append(rows, d.row)
		var tree any
		add := func(value any) []byte {
			description, err := json.Marshal(value)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(description)
			return description
		}
		if err := json.Unmarshal(add(d.stored.Table), &tree); err != nil {
			f.Fatal(err)
		}
		if d.packed {
			withoutEachMember(tree, func() { add(tree) })
		}
	})
	f.Fuzz(func(t *testing.T, description []byte) {
		table, err := keyplan.Parse(description)
		if err != nil || table.CheckLineage() != nil {
			return
		}
		stored, err := keyplan.Compile(table)
		if err != nil {
			t.Fatal(err)
		}
		table.Carrying()
		for _, declared := range releases {
			change, err := convert.Adopt(stored, declared, convert.Rules{Unicode: keyplan.UnicodeVersion})
			for _, row := range rows {
				if err != nil || change == nil || stored.Validate(row) != nil {
					continue
				}
				if converted, err := change.Converter().Convert(row); err == nil && change.To.Validate(converted) != nil {
					t.Fatalf("%q is converted to the bad row %q", row, converted)
				}
			}
		}
	})
}
