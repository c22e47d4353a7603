package schema

import (
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"
	"unicode"
)

func TestFoldingAgreesWithEqualFold(t *testing.T) {
	for r := range rune(unicode.MaxRune + 1) {
		folded := appendFolded(nil, string(r))
		if !strings.EqualFold(string(folded), string(r)) {
			t.Fatalf("%U folds to %q, which is another letter", r, folded)
		}
		if other := unicode.SimpleFold(r); string(appendFolded(nil, string(other))) != string(folded) {
			t.Fatalf("%U and %U fold apart", r, other)
		}
	}
	if got := appendFolded(nil, "A\xff\xc3"); string(got) != "a\xff\xc3" {
		t.Errorf("bytes that are not UTF-8 fold to %q", got)
	}
}

func keyedBy(types ...*Type) *Table {
	table := &Table{Name: "T", Version: 1, Row: &Type{Kind: Struct}}
	index := Index{Name: "Key", Backend: Arctic, Unique: true}
	for i, typ := range types {
		name := string(rune('A' + i))
		table.Row.Fields = append(table.Row.Fields, Field{Name: name, Type: typ})
		index.Fields = append(index.Fields, []string{name})
	}
	table.Indexes = []Index{index}
	return table
}

func TestFormatShowsEveryKindOfKey(t *testing.T) {
	plan, err := Compile(keyedBy(
		&Type{Kind: Bool}, &Type{Kind: Int16}, &Type{Kind: Uint32}, &Type{Kind: Float32}, &Type{Kind: Float64},
		&Type{Kind: Time}, &Type{Kind: Array, Len: 2, Elem: &Type{Kind: Uint8}}, &Type{Kind: Addr},
		&Type{Kind: String}, &Type{Kind: Bytes},
	))
	if err != nil {
		t.Fatal(err)
	}
	x := plan.Indexes[0]
	key, err := x.AppendKey(nil, []Arg{
		{Word: 1}, {Word: math.MaxUint64 - 6}, {Word: 9}, {Word: math.Float64bits(-0.5)}, {Word: math.Float64bits(2.25)},
		TimeArg(time.Unix(86400, 5)), {Text: "\x01\xab"}, AddrArg(netip.MustParseAddr("fe80::1%z")),
		{Text: "a\x00"}, {Text: "\x00\x00"},
	})
	want := `(true, -7, 9, -0.5, 2.25, 1970-01-02T00:00:00.000000005Z, 0x01ab, fe80::1%z, "a\x00", "\x00\x00")`
	if got := x.Format(string(key)); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	for cut := range len(key) {
		if x.Format(string(key[:cut])) == want {
			t.Errorf("a key cut at %d looks whole", cut)
		}
	}
}

func TestCompileRefusesImpossibleDescriptions(t *testing.T) {
	number := &Type{Kind: Int64}
	with := func(table *Table, change func(*Table)) *Table {
		change(table)
		return table
	}
	for want, table := range map[string]*Table{
		"unknown kind":       keyedBy(&Type{Kind: "complex"}),
		"cannot be a key":    keyedBy(&Type{Kind: Map, Key: number, Elem: number}),
		"pointer or slice":   keyedBy(&Type{Kind: Pointer, Elem: number}),
		"is not described":   keyedBy(&Type{Kind: Ref, Name: "X"}),
		"more than":          keyedBy(&Type{Kind: Array, Len: MaxRow, Elem: number}),
		"congee cannot hold": with(keyedBy(number, number), func(t *Table) { t.Indexes[0].Backend = Congee }),
		"one integer":        with(keyedBy(&Type{Kind: String}), func(t *Table) { t.Auto = true }),
		"contains itself": with(keyedBy(&Type{Kind: Ref, Name: "X"}), func(t *Table) {
			t.Types = map[string]*Type{"X": t.Row}
		}),
	} {
		if _, err := Compile(table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzRow holds that whatever passes Validate is safe to take keys from and to read.
func FuzzRow(f *testing.F) {
	table := keyedBy(&Type{Kind: String}, &Type{Kind: Addr}, &Type{Kind: Bool})
	self := &Type{Kind: Ref, Name: "T"}
	table.Types = map[string]*Type{"T": table.Row}
	table.Row.Fields = append(table.Row.Fields,
		Field{Name: "Next", Type: &Type{Kind: Pointer, Elem: self}},
		Field{Name: "Map", Type: &Type{Kind: Map, Key: &Type{Kind: Int8}, Elem: &Type{Kind: Time}}},
		Field{Name: "List", Type: &Type{Kind: Slice, Elem: &Type{Kind: Pointer, Elem: &Type{Kind: Bytes}}}},
	)
	table.Indexes = append(table.Indexes, Index{Name: "Many", Backend: BTree, Fold: true, Fields: [][]string{{"List"}, {"Next", "A"}}})
	table.Row.Fields = append(table.Row.Fields, Field{Name: "Nets", Type: &Type{Kind: Map, Key: prefixType, Elem: &Type{Kind: Struct, Fields: []Field{
		{Name: "Via", Type: &Type{Kind: Binary, Name: "netip.AddrPort"}}, {Name: "Cost", Type: pointerTo(&Type{Kind: Text, Name: "big.Int"})},
	}}}})
	table.Indexes = append(table.Indexes, Index{Name: "Nets", Backend: Arctic, Descending: []int{1}, Fields: [][]string{{"Nets", MapKey}, {"Nets", MapValue}}})
	plan, err := Compile(table)
	if err != nil {
		f.Fatal(err)
	}
	seed := "\x01a\x04\x01\x02\x03\x04\x01" + "\x01" + "\x01B\x00\x00\x00\x00\x00\x00" + "\x00" + "\x04\x00\x01\x02x\x01\x00" +
		"\x02" + "\x05\x0a\x00\x00\x01\x08" + "\x06\x01\x02\x03\x04\x50\x00" + "\x01\x03-12"
	var keys Entries
	if err := plan.Validate(seed); err != nil || plan.Indexes[1].Entries(&keys, seed) != nil || keys.Len() != 2 {
		f.Fatalf("the seed gives %v and %d keys", err, keys.Len())
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, row string) {
		if plan.Validate(row) != nil {
			return
		}
		if plan.Validate(row[:len(row)-1]) == nil || plan.Validate(row+"\x00") == nil {
			t.Error("a row is valid at two lengths")
		}
		for _, x := range plan.Indexes {
			if x.Entries(&keys, row) == nil && !x.SameFields(row, row) {
				t.Error("a row differs from itself")
			}
			for i := range keys.Len() {
				if _, within := x.NextValue(&Bounds{}, keys.At(i)); !within.Contains(keys.At(i)) {
					t.Errorf("%s lies outside its own value", x.Format(keys.At(i)))
				}
			}
		}
		if plan.Record(row).String() == "" {
			t.Error("a row prints as nothing")
		}
	})
}
