package convert_test

import (
	"encoding/json"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/rowcodec"
)

func recordOf(t *testing.T, row any) rowcodec.Record {
	t.Helper()
	return planOf(t, row, 1).Record(bytesOf(row))
}

func TestRecordGivesNaturalValues(t *testing.T) {
	at := time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC)
	addr := netip.MustParseAddr("fe80::1%eth0")
	for _, c := range [][2]any{
		{holding(int32(-4)), int32(-4)},
		{holding(-4), int64(-4)},
		{holding(uint16(9)), uint16(9)},
		{holding(float32(1.5)), float32(1.5)},
		{holding(true), true},
		{holding("é"), "é"},
		{holding([]byte{}), []byte{}},
		{holding([]byte(nil)), []byte(nil)},
		{holding(at), at},
		{holding(addr), addr},
		{holding(netip.Addr{}), netip.Addr{}},
		{holding(*big.NewInt(-12)), "-12"},
		{holding(url.URL{Path: "p"}), []byte("p")},
		{holding(new("s")), "s"},
		{one[*string]{}, nil},
		{holding([]string{"a", ""}), []string{"a", ""}},
		{one[[]string]{}, []string(nil)},
		{holding([2]byte{1, 2}), [2]byte{1, 2}},
		{holding([]*int8{nil, new(int8(3))}), []any{nil, int8(3)}},
		{holding(map[string][]int{"k": {1}}), map[string][]int64{"k": {1}}},
		{holding(map[url.URL]bool{{Path: "p"}: true}), map[string]bool{"p": true}},
		{holding(nest{nil, {}}), []any{[]any(nil), []any{}}},
	} {
		if got, ok := recordOf(t, c[0]).Get("V"); !ok || !reflect.DeepEqual(got, c[1]) {
			t.Errorf("%T: got %#v, %v; want %#v", c[0], got, ok, c[1])
		}
	}
}

func TestRecordFollowsPathsAndPromotion(t *testing.T) {
	record := recordOf(t, struct {
		ID int
		*Base
		OnlyA
		Home, Work *Meta
		List       []Base
	}{1, &Base{"a", "b"}, OnlyA{"other"}, &Meta{A: "home"}, nil, []Base{{B: "listed"}}})
	for name, want := range map[string]any{"B": "b", "Base.A": "a", "OnlyA.A": "other", "Home.A": "home", "Work.A": nil} {
		if got, ok := record.Get(name); !ok || got != want {
			t.Errorf("%s: got %v, %v; want %v", name, got, ok, want)
		}
	}
	for _, name := range []string{"A", "", "b", "Work.C", "ID.X", "List.B", "Home."} { // A is ambiguous, as in Go
		if got, ok := record.Get(name); ok {
			t.Errorf("%q: got %v, want no such field", name, got)
		}
	}
	list, _ := record.Get("List")
	element := list.([]rowcodec.Record)[0]
	if got, _ := element.Get("B"); got != "listed" || !reflect.DeepEqual(element.Fields(), []string{"A", "B"}) {
		t.Errorf("got %v in %v", got, element)
	}
	if _, ok := (rowcodec.Record{}).Get("ID"); ok {
		t.Error("the zero Record has a field")
	}
}

func TestJSONIsExact(t *testing.T) {
	at := time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC)
	type clash struct {
		A int8
		Base
	}
	for _, c := range []struct {
		row  any
		want string
	}{
		{holding([]int64{math.MinInt64, 1<<53 + 1}), `[-9223372036854775808,9007199254740993]`},
		{holding(uint64(math.MaxUint64)), `18446744073709551615`},
		{holding([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 5e-324}), `["NaN","+Inf","-Inf",-0,5e-324]`},
		{holding(float32(0.1)), `0.1`},
		{holding([]string{"<a>\n\",", "\xff"}), `["<a>\n\",",{"base64":"/w=="}]`},
		{holding([][]byte{nil, {}, {0, 255}}), `[null,"","AP8="]`},
		{holding([2]byte{0, 255}), `"AP8="`},
		{holding([][]bool{nil, {}, {true}}), `[null,[],[true]]`},
		{
			holding([]time.Time{{}, at, at.In(time.FixedZone("", 0)), at.In(time.FixedZone("", -5400))}),
			`["0001-01-01T00:00:00Z","2001-02-03T04:05:06.000000007Z","2001-02-03T04:05:06.000000007+00:00","2001-02-03T02:35:06.000000007-01:30"]`,
		},
		{
			holding([]time.Time{time.Unix(1<<40, 1).UTC(), time.Unix(0, 0).In(time.FixedZone("", 61))}),
			`[{"unix":1099511627776,"nanos":1,"offset":0},{"unix":0,"nanos":0,"offset":61}]`,
		},
		{holding([]netip.Addr{{}, netip.MustParseAddr("::ffff:1.2.3.4")}), `["","::ffff:1.2.3.4"]`},
		{holding([]*big.Int{nil, big.NewInt(7)}), `[null,"7"]`},
		{holding(map[int8]struct{}{-1: {}}), `{"-1":{}}`},
		{holding([]map[string]int{{"k": 1}, {}, {"\xff": 2}}), `[{"k":1},{},[[{"base64":"/w=="},2]]]`},
		{holding(map[OnlyA]bool{{"a"}: true}), `[[{"A":"a"},true]]`},
		{holding(struct{ Base }{Base{"a", "b"}}), `{"A":"a","B":"b"}`},
		{holding(clash{1, Base{"a", "b"}}), `{"A":1,"Base":{"A":"a","B":"b"}}`},
	} {
		got := planOf(t, c.row, 1).Printer().Line(bytesOf(c.row))
		if want := `{"ID":1,"V":` + c.want + "}\n"; string(got) != want || !json.Valid(got) {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

// FuzzRowReaders holds everything that reads a row to what Validate lets through.
func FuzzRowReaders(f *testing.F) {
	type row[N, Tree any] struct {
		ID   int
		Map  map[string][]*N
		At   time.Time
		Addr netip.Addr
		Tree Tree
		Raw  []byte
	}
	seed := row[int8, narrowTree]{Map: map[string][]*int8{"k": {nil, new(int8(1))}}, Tree: narrowTree{Kids: []narrowTree{{}}}, Raw: []byte{1}}
	plan := planOf(f, seed, 1)
	change, err := convert.Compare(plan, planOf(f, row[float64, wideTree]{}, 1), convert.Rules{})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(bytesOf(seed))
	f.Fuzz(func(t *testing.T, data string) {
		if plan.Validate(data) != nil {
			return
		}
		record := plan.Record(data)
		for _, name := range record.Fields() {
			if _, ok := record.Get(name); !ok {
				t.Errorf("field %s is listed but missing", name)
			}
		}
		if line := plan.Printer().Line(data); !json.Valid(line) {
			t.Errorf("not JSON: %s", line)
		}
		if converted, err := change.Converter().Convert(data); err == nil && change.To.Validate(converted) != nil {
			t.Errorf("converted to a bad row: %q", converted)
		}
	})
}
