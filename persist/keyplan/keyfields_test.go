package keyplan

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/schema"
)

func TestSameKeyFieldsLooksAtTheKeysAndNothingElse(t *testing.T) {
	text := func(s string) string { return string(binary.AppendUvarint(nil, uint64(len(s)))) + s }
	kinds := []struct {
		typ    *schema.Type
		values []string
	}{
		{&schema.Type{Kind: schema.Uint16}, []string{"\x00\x00", "\x01a"}},
		{&schema.Type{Kind: schema.String}, []string{text(""), text("a"), text("a\x00"), text(strings.Repeat("a", 200))}},
		{pointerTo(&schema.Type{Kind: schema.Uint8}), []string{"\x00", "\x01\x00", "\x01a"}},
		{&schema.Type{Kind: schema.Slice, Elem: &schema.Type{Kind: schema.String}}, []string{"\x00", "\x02" + text("a"), "\x03" + text("a") + text("")}},
	}
	random, answers := rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for range 300 {
		table := &schema.Table{Name: "T", Version: 1, Row: &schema.Type{Kind: schema.Struct}}
		var a, b string
		want, count := true, 1+random.IntN(6)
		primary := random.IntN(count)
		for i := range count {
			kind, name := kinds[random.IntN(len(kinds))], string(rune('A'+i))
			if i == primary {
				kind = kinds[random.IntN(2)]
			}
			before := kind.values[random.IntN(len(kind.values))]
			after := before
			if random.IntN(3) == 0 {
				after = kind.values[random.IntN(len(kind.values))]
			}
			a, b = a+before, b+after
			table.Row.Fields = append(table.Row.Fields, schema.Field{Name: name, Type: kind.typ})
			index := schema.Index{Name: name, Backend: schema.Arctic, Fields: [][]string{{name}}, Unique: i == primary}
			switch {
			case i == primary:
				table.Indexes = slices.Insert(table.Indexes, 0, index)
			case random.IntN(2) == 0:
				table.Indexes = append(table.Indexes, index)
			default:
				continue
			}
			want = want && before == after
		}
		plan, err := Compile(table)
		if err != nil || plan.Validate(a) != nil || plan.Validate(b) != nil {
			t.Fatalf("the table or its rows %q and %q are invalid: %v", a, b, err)
		}
		if answers[want]++; plan.SameKeyFields(a, b) != want {
			t.Fatalf("%q and %q under %v: want %v", a, b, table.Indexes, want)
		}
	}
	if min(answers[true], answers[false]) < 50 {
		t.Errorf("the answers were %v", answers)
	}
}
