package convert_test

import (
	"errors"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// one is a row with a single field besides its key.
type one[V any] struct {
	ID int
	V  V
}

func holding[V any](v V) one[V] { return one[V]{1, v} }

type (
	Base    struct{ A, B string }
	Meta    struct{ B, A string }
	OnlyA   struct{ A string }
	swapped struct {
		ID int
		A  string `was:"B"`
		B  string `was:"A"`
	}
	plain struct {
		ID   int
		A, B string
	}
	narrowTree struct {
		Kids []narrowTree
		N    int8
	}
	wideTree struct {
		N    int64
		Tag  string
		Kids []*wideTree
	}
	nest []nest
)

// picky is a marshaler that has no form for its zero value.
type picky int

func (p picky) MarshalText() ([]byte, error) {
	if p == 0 {
		return nil, errors.New("no such colour")
	}
	return []byte("red"), nil
}

func (p *picky) UnmarshalText([]byte) error { *p = 1; return nil }

func changeNothing(_ int, _ rowcodec.Record, converted string) (string, error) { return converted, nil }

func compareRows(t *testing.T, stored, declared any, version int, rules convert.Rules) (*convert.Change, error) {
	t.Helper()
	to := planOf(t, declared, version)
	to.Zeros = rowcodec.ZerosOf(&to.Layout, reflect.TypeOf(declared))
	return convert.Compare(planOf(t, stored, 1), to, rules)
}

func checkConverts(t *testing.T, stored, want any, version int, rules convert.Rules) *convert.Change {
	t.Helper()
	change, err := compareRows(t, stored, want, version, rules)
	if err != nil {
		t.Fatal(err)
	}
	converter := change.Converter()
	for range 2 { // the second run reuses the first one's memory
		got, err := converter.Convert(bytesOf(stored))
		if err != nil {
			t.Fatal(err)
		}
		if got != bytesOf(want) {
			t.Fatalf("got %v, want %v", change.To.Record(got), change.To.Record(bytesOf(want)))
		}
	}
	checkLayouts(t, stored, want, version, rules)
	return change
}

// checkLayouts makes the same change from the plain layout to a packed one, back, and within it.
func checkLayouts(t *testing.T, stored, want any, version int, rules convert.Rules) {
	t.Helper()
	for _, packs := range [][2]bool{{false, true}, {true, false}, {true, true}} {
		from, fromRow := laidOut(t, stored, 1, packs[0])
		to, toRow := laidOut(t, want, version, packs[1])
		to.Zeros = rowcodec.ZerosOf(&to.Layout, reflect.TypeOf(want))
		change, err := convert.Compare(from, to, rules)
		if err != nil {
			t.Fatal(err)
		}
		if change != nil {
			fromRow, err = change.Converter().Convert(fromRow)
		}
		if fromRow != toRow {
			t.Fatalf("packed %v: got %q (%v), want %q", packs, fromRow, err, toRow)
		}
	}
}

// laidOut returns a plan for row and its bytes. If packed, so is every type inside the row that can be.
func laidOut(t testing.TB, row any, version int, packed bool) (*keyplan.Plan, string) {
	t.Helper()
	table := planOf(t, row, version).Table
	var pack func(*schema.Type)
	pack = func(typ *schema.Type) {
		if typ == nil {
			return
		}
		typ.Sparse = packed && typ.Kind == schema.Struct && typ != table.Row
		typ.Framed = packed && (typ.Kind == schema.Slice || typ.Kind == schema.Map)
		pack(typ.Key)
		pack(typ.Elem)
		for _, f := range typ.Fields {
			pack(f.Type)
		}
	}
	pack(table.Row)
	plan, err := keyplan.Compile(table)
	if err != nil {
		t.Fatal(err)
	}
	data, err := convert.FromPlain(plan).Convert(bytesOf(row))
	if err != nil {
		t.Fatal(err)
	}
	return plan, data
}

func TestValuesFollowTheirNames(t *testing.T) {
	type added struct {
		Time  time.Time
		Addr  netip.Addr
		Big   [2]big.Int
		Bytes []byte
		Map   map[string]int
		Ptr   *picky
		Inner struct{ F float32 }
	}
	type before struct{ A int8 }
	type after struct {
		Big big.Int
		A   int16
	}
	cases := map[string][2]any{
		"a field between two others": {plain{1, "a", "b"}, struct {
			ID      int
			A, N, B string
		}{1, "a", "", "b"}},
		"two fields change places": {plain{1, "a", "b"}, struct {
			B, A string
			ID   int
		}{"b", "a", 1}},
		"new fields of every kind": {struct{ ID int }{1}, holding(added{})},
		"names swapped":            {plain{1, "a", "b"}, swapped{1, "b", "a"}},
		"a swap that is done": {swapped{1, "a", "b"}, struct {
			ID int
			A  string `was:"B"`
			B  string `was:"A"`
			N  bool
		}{1, "a", "b", false}},
		"a chain of renames": {plain{1, "a", "b"}, struct {
			ID int
			A  string
			C  string `was:"B"`
			B  string `was:"A"`
		}{1, "", "b", "a"}},
		"was= for a name never stored": {holding("v"), struct {
			ID int
			V  string `was:"Ancient"`
		}{1, "v"}},
		"into an embedded struct": {plain{1, "a", "b"}, struct {
			Meta
			ID int
		}{Meta{"b", "a"}, 1}},
		"into an embedded pointer": {plain{1, "a", "b"}, struct {
			ID int
			*Base
		}{1, &Base{"a", "b"}}},
		"a new embedded pointer": {struct{ ID int }{1}, struct {
			ID int
			*Base
		}{1, nil}},
		"out of an embedded struct": {struct {
			Meta
			ID int
		}{Meta{"b", "a"}, 1}, plain{1, "a", "b"}},
		"an embedded type renamed": {struct {
			ID int
			Base
		}{1, Base{"a", "b"}}, struct {
			ID int
			Meta
		}{1, Meta{"b", "a"}}},
		"embedded to named": {struct {
			ID int
			Base
		}{1, Base{"a", "b"}}, struct {
			Base Meta
			ID   int
		}{Meta{"b", "a"}, 1}},
		"a new field hides an embedded one": {struct {
			ID int
			OnlyA
		}{1, OnlyA{"inner"}}, struct {
			ID int
			A  string
			OnlyA
		}{1, "", OnlyA{"inner"}}},
		"signed":             {holding([]int8{-128, 127}), holding([]int64{-128, 127})},
		"unsigned to signed": {holding([2]uint32{math.MaxUint32}), holding([2]int64{math.MaxUint32})},
		"bytes to words":     {holding([][]byte{{255}, {}, nil}), holding([][]uint16{{255}, {}, nil})},
		"floats":             {holding([]float32{0.1, float32(math.Inf(-1))}), holding([]float64{float64(float32(0.1)), math.Inf(-1)})},
		"integer to float":   {holding(map[int16]int32{-3: math.MinInt32}), holding(map[float32]float64{-3: math.MinInt32})},
		"a map is sorted again": {
			holding(map[int8]string{1: "a", 2: "b", 3: "c", -1: "d"}), holding(map[float64]string{1: "a", 2: "b", 3: "c", -1: "d"}),
		},
		"to a pointer":        {holding(int16(0)), holding(new(int32(0)))},
		"behind pointers":     {holding([]*int8{nil, new(int8(-1))}), holding([]*int16{nil, new(int16(-1))})},
		"inside slice values": {holding(map[string][]before{"k": {{-5}}}), holding(map[string][]after{"k": {{A: -5}}})},
		"a recursive type": {
			holding(narrowTree{[]narrowTree{{[]narrowTree{{nil, -3}}, 2}}, 1}),
			holding(wideTree{1, "", []*wideTree{{2, "", []*wideTree{{N: -3}}}}}),
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { checkConverts(t, c[0], c[1], 1, convert.Rules{}) })
	}
}

func TestOnlyLosslessWidenings(t *testing.T) {
	rows := []any{
		one[int8]{}, one[int16]{}, one[int32]{}, one[int64]{}, one[uint8]{}, one[uint16]{}, one[uint32]{}, one[uint64]{},
		one[float32]{}, one[float64]{}, one[bool]{}, one[time.Time]{}, one[string]{}, one[[]byte]{},
	}
	var got []string
	for _, stored := range rows {
		for _, declared := range rows {
			if change, err := compareRows(t, stored, declared, 1, convert.Rules{}); err == nil && change != nil {
				got = append(got, change.From.Table.Row.Fields[1].Type.String()+">"+change.To.Table.Row.Fields[1].Type.String())
			}
		}
	}
	want := strings.Fields(`int8>int16 int8>int32 int8>int64 int8>float32 int8>float64
		int16>int32 int16>int64 int16>float32 int16>float64 int32>int64 int32>float64
		uint8>int16 uint8>int32 uint8>int64 uint8>uint16 uint8>uint32 uint8>uint64 uint8>float32 uint8>float64
		uint16>int32 uint16>int64 uint16>uint32 uint16>uint64 uint16>float32 uint16>float64
		uint32>int64 uint32>uint64 uint32>float64 float32>float64`)
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestRefusalsSayWhatToWrite(t *testing.T) {
	cases := map[string]struct {
		stored, declared any
		version          int
		rules            convert.Rules
		says             []string
	}{
		"every problem at once": {plain{}, struct {
			ID int
			B  int
		}{}, 1, convert.Rules{}, []string{`wt.AllowDrop("T.A")`, "was=A", "T.B is stored as string and declared as int64", "version=2", "wt.Migrate"}},
		"a nested field is gone":            {one[[]Base]{}, one[[]OnlyA]{}, 1, convert.Rules{}, []string{`"T.V.B"`}},
		"AllowDrop of another field":        {one[Base]{}, one[OnlyA]{}, 1, convert.Rules{AllowDrop: []string{"T", "T.V.A", "U.V.B"}}, []string{"T.V.B"}},
		"AllowDrop is no conversion":        {one[int]{}, one[string]{}, 1, convert.Rules{AllowDrop: []string{"T.V"}}, []string{"version=2"}},
		"a migration without version=":      {plain{}, one[int]{}, 1, convert.Rules{Migrate: changeNothing}, []string{"T.A is gone"}},
		"version= without a migration":      {plain{}, plain{}, 2, convert.Rules{}, []string{"from 1 to 2", "wt.Migrate"}},
		"a type change with version= alone": {one[int]{}, one[string]{}, 3, convert.Rules{}, []string{"T.V", "version=3", "no migration"}},
		"pointer to value":                  {one[*int]{}, one[int]{}, 1, convert.Rules{}, []string{"*int64"}},
		"array length":                      {one[[2]int]{}, one[[3]int]{}, 1, convert.Rules{}, []string{"[2]int64", "[3]int64"}},
		"another marshaler":                 {one[big.Int]{}, one[big.Rat]{}, 1, convert.Rules{}, []string{"big.Int", "big.Rat"}},
		"map keys that could collide":       {one[map[Base]int]{}, one[map[OnlyA]int]{}, 1, convert.Rules{AllowDrop: []string{"T.V.B"}}, []string{"version=2"}},
		"a zero value that has no form":     {struct{ ID int }{}, one[picky]{}, 1, convert.Rules{}, []string{"T.V", "no such colour", "pointer"}},
		"out of a pointer that can be nil": {struct {
			ID int
			*Base
		}{}, plain{}, 1, convert.Rules{}, []string{"T.Base is gone"}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := compareRows(t, c.stored, c.declared, c.version, c.rules)
			if !errors.Is(err, errs.ErrSchema) {
				t.Fatalf("got %v, want ErrSchema", err)
			}
			for _, text := range c.says {
				if !strings.Contains(err.Error(), text) {
					t.Errorf("%q is missing from: %v", text, err)
				}
			}
		})
	}
}

func TestDiscardedValues(t *testing.T) {
	type embedding struct {
		ID int
		Base
	}
	for _, allowed := range []string{"T.Base.B", "T.B", " T.Base "} {
		checkConverts(t, embedding{1, Base{"a", "b"}}, struct {
			ID int
			A  string
		}{1, "a"}, 1, convert.Rules{AllowDrop: []string{allowed}})
	}
	type retyped struct {
		A int
		C []string
	}
	change := checkConverts(t, holding([]struct {
		A, B string
		C    []string
	}{{"a", "b", []string{"c"}}}), holding([]retyped{{0, []string{"c"}}}), 2, convert.Rules{Migrate: changeNothing})
	if !change.Migrates || change.Same[0] != -1 {
		t.Errorf("a migration can change any key, but got %+v", change)
	}
}

func TestRowsThatOutgrowTheLimits(t *testing.T) {
	type deeper []*deeper
	var deep nest
	for range schema.MaxDepth - 1 {
		deep = nest{deep}
	}
	for _, c := range [][2]any{
		{holding(make([]struct{}, 1<<10)), one[[]struct{ Big [1 << 12]int64 }]{}},
		{holding(deep), one[deeper]{}},
	} {
		change, err := compareRows(t, c[0], c[1], 1, convert.Rules{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := change.Converter().Convert(bytesOf(c[0])); !errors.Is(err, errs.ErrTooLarge) {
			t.Errorf("%T: got %v, want ErrTooLarge", c[1], err)
		}
	}
}

func TestWhichIndexesKeepTheirEntries(t *testing.T) {
	id, a, b := indexOn("ID", true), indexOn("A", true), indexOn("B", false)
	folded := indexOn("A+B", true)
	folded.Fold = true
	stored := planOf(t, plain{}, 1, id, a, b, folded)
	cases := map[string]struct {
		declared        *keyplan.Plan
		unicode         string
		same            []int
		rewrites, keeps bool
	}{
		"reordered and added": {planOf(t, plain{}, 1, id, folded, b, indexOn("B+A", true)), keyplan.UnicodeVersion, []int{0, 3, 2, -1}, false, true},
		"another primary key": {planOf(t, plain{}, 1, a, id, b), keyplan.UnicodeVersion, []int{1, 0, -1}, false, false},
		"newer Unicode":       {stored, "6.0.0", []int{0, 1, 2, -1}, false, true},
		"names swapped":       {planOf(t, swapped{}, 1, id, a, indexOn("B", true)), keyplan.UnicodeVersion, []int{0, -1, 1}, true, true},
		"moved but not changed": {planOf(t, struct {
			ID int
			Base
		}{}, 1, id, indexOn("Base.B", false)), keyplan.UnicodeVersion, []int{0, 2}, false, true},
	}
	for name, c := range cases {
		change, err := convert.Compare(stored, c.declared, convert.Rules{Unicode: c.unicode})
		if err != nil {
			t.Fatal(name, err)
		}
		if !slices.Equal(change.Same, c.same) || change.RewritesRows() != c.rewrites || change.KeepsCounter != c.keeps {
			t.Errorf("%s: same %v, rewrites %v, keeps the counter %v", name, change.Same, change.RewritesRows(), change.KeepsCounter)
		}
	}
	if change, err := convert.Compare(stored, stored, convert.Rules{Unicode: keyplan.UnicodeVersion}); change != nil || err != nil {
		t.Errorf("a table compared with itself gave %v, %v", change, err)
	}
}
