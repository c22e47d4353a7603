package keyplan

import (
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/worktable/worktable/persist/schema"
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

func keyedBy(types ...*schema.Type) *schema.Table {
	table := &schema.Table{Name: "T", Version: 1, Row: &schema.Type{Kind: schema.Struct}}
	index := schema.Index{Name: "Key", Backend: schema.Arctic, Unique: true}
	for i, typ := range types {
		name := string(rune('A' + i))
		table.Row.Fields = append(table.Row.Fields, schema.Field{Name: name, Type: typ})
		index.Fields = append(index.Fields, []string{name})
	}
	table.Indexes = []schema.Index{index}
	return table
}

func TestFormatShowsEveryKindOfKey(t *testing.T) {
	plan, err := Compile(keyedBy(
		&schema.Type{Kind: schema.Bool}, &schema.Type{Kind: schema.Int16}, &schema.Type{Kind: schema.Uint32}, &schema.Type{Kind: schema.Float32}, &schema.Type{Kind: schema.Float64},
		&schema.Type{Kind: schema.Time}, &schema.Type{Kind: schema.Array, Len: 2, Elem: &schema.Type{Kind: schema.Uint8}}, &schema.Type{Kind: schema.Addr},
		&schema.Type{Kind: schema.String}, &schema.Type{Kind: schema.Bytes},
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
	number := &schema.Type{Kind: schema.Int64}
	with := func(table *schema.Table, change func(*schema.Table)) *schema.Table {
		change(table)
		return table
	}
	for want, table := range map[string]*schema.Table{
		"unknown kind":       keyedBy(&schema.Type{Kind: "complex"}),
		"cannot be a key":    keyedBy(&schema.Type{Kind: schema.Map, Key: number, Elem: number}),
		"through a slice":    keyedBy(&schema.Type{Kind: schema.Slice, Elem: number}),
		"is not described":   keyedBy(&schema.Type{Kind: schema.Ref, Name: "X"}),
		"more than":          keyedBy(&schema.Type{Kind: schema.Array, Len: schema.MaxRow, Elem: number}),
		"congee cannot hold": with(keyedBy(number, number), func(t *schema.Table) { t.Indexes[0].Backend = schema.Congee }),
		"one integer":        with(keyedBy(&schema.Type{Kind: schema.String}), func(t *schema.Table) { t.Auto = true }),
		"contains itself": with(keyedBy(&schema.Type{Kind: schema.Ref, Name: "X"}), func(t *schema.Table) {
			t.Types = map[string]*schema.Type{"X": t.Row}
		}),
	} {
		if _, err := Compile(table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzRow holds that whatever passes Validate is safe to take keys from and to read.
func FuzzRow(f *testing.F) {
	table := keyedBy(&schema.Type{Kind: schema.String}, &schema.Type{Kind: schema.Addr}, &schema.Type{Kind: schema.Bool})
	self := &schema.Type{Kind: schema.Ref, Name: "T"}
	table.Types = map[string]*schema.Type{"T": table.Row}
	table.Row.Fields = append(table.Row.Fields,
		schema.Field{Name: "Next", Type: &schema.Type{Kind: schema.Pointer, Elem: self}},
		schema.Field{Name: "Map", Type: &schema.Type{Kind: schema.Map, Key: &schema.Type{Kind: schema.Int8}, Elem: &schema.Type{Kind: schema.Time}}},
		schema.Field{Name: "List", Type: &schema.Type{Kind: schema.Slice, Elem: &schema.Type{Kind: schema.Pointer, Elem: &schema.Type{Kind: schema.Bytes}}}},
	)
	table.Indexes = append(table.Indexes, schema.Index{Name: "Many", Backend: schema.BTree, Fold: true, Fields: [][]string{{"List"}, {"Next", "A"}}})
	table.Row.Fields = append(table.Row.Fields, schema.Field{Name: "Nets", Type: &schema.Type{Kind: schema.Map, Key: prefixType, Elem: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{
		{Name: "Via", Type: &schema.Type{Kind: schema.Binary, Name: "netip.AddrPort"}}, {Name: "Cost", Type: pointerTo(&schema.Type{Kind: schema.Text, Name: "big.Int"})},
	}}}})
	table.Indexes = append(table.Indexes, schema.Index{Name: "Nets", Backend: schema.Arctic, Descending: []int{1}, Fields: [][]string{{"Nets", schema.MapKey}, {"Nets", schema.MapValue}}})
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
