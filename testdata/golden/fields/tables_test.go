package fields

import (
	"errors"
	"math"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/testdata/golden/other"
)

func plains() []Plain {
	return []Plain{{}, {
		ID: math.MinInt, Bool: true, Int8: math.MinInt8, Int16: math.MinInt16, Rune: '世', Int64: math.MinInt64,
		Byte: math.MaxUint8, Uint16: math.MaxUint16, Uint32: math.MaxUint32, Uint64: math.MaxUint64, Uint: math.MaxUint, Uintptr: 7,
		Float32: math.SmallestNonzeroFloat32, Float64: math.Inf(-1), Text: strings.Repeat("\x00\xff", 100),
		Cents: -250, Wait: time.Hour, Mode: 0o755, Level: -3, Point: other.Point{X: 1, Y: -1}, hidden: 9,
	}}
}

func composites() []Composite {
	full := Composite{
		ID: 2, Bytes: []byte{0, 1}, Octets: []Octet{2, 3}, Digest: [4]byte{1, 2, 3, 4}, Grid: [2][2]int16{{1, 2}, {3, -4}},
		Names: Names{"a", ""}, Rows: [][]string{nil, {}, {"b"}}, Marks: make([]struct{}, 300),
		Set:     map[string]struct{}{"": {}, "x": {}},
		Nested:  map[other.Point]map[int8][]byte{{X: 1}: {-1: nil, 0: {}, 1: {1}}, {Y: 1}: nil, {}: {}},
		Unit:    map[struct{}]bool{{}: true},
		Pointer: new("p"), Twice: new(new(5)), Array: &[2]uint8{8, 9}, Slice: &[]bool{true, false}, Nothing: &struct{}{}, Link: new(6),
		Pair:   other.Pair[string, []other.Pair[int, bool]]{First: "f", Second: []other.Pair[int, bool]{{First: 1, Second: true}}},
		Padded: other.Padded{N: 3}, Inline: Inline{Label: "l"}, Point: &other.Point{X: 4},
	}
	full.Literals = []*struct {
		Name string
		Skip func() `wt:"-"`
	}{nil, {Name: "n"}}
	empty := Composite{
		ID: 1, Bytes: []byte{}, Octets: []Octet{}, Names: Names{}, Marks: []struct{}{}, Set: map[string]struct{}{},
		Pointer: new(""), Twice: new((*int)(nil)), Slice: new([]bool(nil)),
	}
	return []Composite{{}, empty, full}
}

func marshaled() []Marshaled {
	huge, _ := new(big.Int).SetString("-123456789012345678901234567890", 10)
	at := time.Date(-500, 3, 4, 5, 6, 7, 8, time.FixedZone("", -4321))
	return []Marshaled{{Big: *big.NewInt(1)}, {
		ID: 1, At: at, Stamp: Stamp(time.Unix(1<<40, 1)), Deadline: new(other.Deadline(at.UTC())),
		Addr: netip.MustParseAddr("fe80::1%eth0"), Host: Host(netip.MustParseAddr("192.0.2.1")),
		Prefix: netip.MustParsePrefix("192.0.2.0/24"), IP: net.IP{192, 0, 2, 2},
		Big: *huge, Bigs: map[string]*big.Int{"nil": nil, "one": big.NewInt(1)}, Rat: big.NewRat(-2, 3), Shared: big.NewInt(2),
		URL:   &url.URL{Scheme: "file", Path: "/a b"},
		Grade: 4, Money: Money{"1.50"}, Phase: 3 + 4i, Dated: Dated{at, "because"},
		Visits: map[time.Time]int{at.UTC(): 1, at.UTC().Add(1): 1, {}: 2},
	}}
}

func nodes() []Node {
	return []Node{{}, {ID: 1, Next: &Node{Children: []Node{{ID: 2}, {Tree: Tree{"a": {"b": nil, "c": {}}}}}}}, *chain(schema.MaxDepth)}
}

// chain returns a node with depth more behind it.
func chain(depth int) *Node {
	node := &Node{}
	for range depth {
		node = &Node{ID: node.ID + 1, Next: node}
	}
	return node
}

func encode[R any](t *testing.T, def *impl.Def, row R) string {
	t.Helper()
	var e impl.Encoder
	def.Encode(&e, &row)
	must(t, e.Err())
	return string(e.Bytes())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkRows[R any](t *testing.T, def *impl.Def, get func(int) (R, bool), rows []R) {
	t.Helper()
	table, err := keyplan.Parse([]byte(def.Schema))
	must(t, err)
	plan, err := keyplan.Compile(table)
	must(t, err)
	for _, want := range rows {
		must(t, plan.Validate(encode(t, def, want)))
		if got, ok := get(int(reflect.ValueOf(want).FieldByName("ID").Int())); !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("%s %d:\n got %+v\nwant %+v", table.Name, int(reflect.ValueOf(want).FieldByName("ID").Int()), got, want)
		}
	}
}

func TestEveryFieldSurvivesLogAndCheckpoint(t *testing.T) {
	dir := t.TempDir()
	for round := range 3 {
		db, err := OpenDB(dir)
		must(t, err)
		switch round {
		case 0:
			_, err1 := db.Plain.InsertMany(plains())
			_, err2 := db.Composite.InsertMany(composites())
			_, err3 := db.Marshaled.InsertMany(marshaled())
			_, err4 := db.Node.InsertMany(nodes())
			must(t, errors.Join(err1, err2, err3, err4))
		case 1:
			must(t, db.Checkpoint(t.Context()))
		}
		checkRows(t, &dbPlainDef, db.Plain.Get, plains())
		checkRows(t, &dbCompositeDef, db.Composite.Get, composites())
		checkRows(t, &dbMarshaledDef, db.Marshaled.Get, marshaled())
		checkRows(t, &dbNodeDef, db.Node.Get, nodes())
		must(t, db.Verify(t.Context()))
		must(t, db.Close())
	}
}

func TestRowsAreValues(t *testing.T) {
	db, row := NewDB(), composites()[2]
	row.Callback = func(string, ...any) (int, error) { return 0, nil }
	_, err := db.Composite.Insert(row)
	must(t, err)
	got, _ := db.Composite.Get(row.ID)
	for _, r := range []Composite{row, got} {
		r.Bytes[0], r.Names[0], **r.Twice, r.X = 9, "changed", 9, 9
		r.Nested[other.Point{X: 1}][1][0] = 9
		clear(r.Set)
	}
	checkRows(t, &dbCompositeDef, db.Composite.Get, composites()[2:])
}

func TestEqualMapsGiveEqualBytes(t *testing.T) {
	row := Node{Tree: Tree{}}
	for i := range 50 {
		row.Tree[strconv.Itoa(i)] = Tree{"a": nil, "b": {}, "c": nil}
	}
	first := encode(t, &dbNodeDef, row)
	var decoded Node
	if dbDecodeNode(first, &decoded); encode(t, &dbNodeDef, row) != first || !reflect.DeepEqual(decoded, row) {
		t.Error("a map's bytes vary, or do not read back")
	}
}

func TestRefusedRowsNameTheirField(t *testing.T) {
	db := NewDB()
	ring, fan, tree := &Node{}, make([]Node, 1000), Tree{}
	ring.Next, tree["a"], tree["b"] = ring, tree, tree
	for i := range fan {
		fan[i].Children = fan
	}
	doubling := Tree{}
	for range 60 {
		doubling = Tree{"a": doubling, "b": doubling}
	}
	long := strings.Repeat("x", schema.MaxRow)
	now := time.Now()
	second := func(_ int, err error) error { return err }
	for _, c := range []struct {
		err, want error
		phrase    string
	}{
		{second(db.Node.Insert(*ring)), wt.ErrTooLarge, "field Next.Next"},
		{second(db.Node.Insert(*chain(schema.MaxDepth + 1))), wt.ErrTooLarge, "100 deep"},
		{second(db.Node.Insert(fan[0])), wt.ErrTooLarge, "field Children.Children"},
		{second(db.Node.Insert(Node{Tree: tree})), wt.ErrTooLarge, "field Tree"},
		{second(db.Node.Insert(Node{Tree: doubling})), wt.ErrTooLarge, "16 MiB"},
		{second(db.Composite.Insert(Composite{Inline: Inline{Label: long}})), wt.ErrTooLarge, "field Inline.Label"},
		{second(db.Composite.Insert(Composite{Marks: make([]struct{}, math.MaxInt)})), wt.ErrTooLarge, "field Marks"},
		{second(db.Marshaled.Insert(Marshaled{Dated: Dated{Why: long}})), wt.ErrTooLarge, "field Dated.Why"},
		{second(db.Marshaled.Insert(Marshaled{Money: Money{"-1"}})), errNegative, "field Money"},
		{second(db.Marshaled.Insert(Marshaled{Visits: map[time.Time]int{now: 1, now.Round(0): 2}})), wt.ErrInvalidKey, "field Visits"},
		{second(db.Marshaled.Insert(Marshaled{Hits: map[url.URL]int{{Host: "h", Path: "x"}: 1, {Host: "h", Path: "/x"}: 2}})), wt.ErrInvalidKey, "field Hits"},
	} {
		if !errors.Is(c.err, c.want) || !strings.Contains(c.err.Error(), c.phrase) {
			t.Errorf("got %v, want %v with %q", c.err, c.want, c.phrase)
		}
	}
	if _, err := db.Marshaled.Insert(Marshaled{Money: Money{"NaN"}}); err == nil {
		t.Error("a value that cannot be read back was accepted")
	}
	if n := db.Node.Len() + db.Composite.Len() + db.Marshaled.Len(); n != 0 {
		t.Errorf("%d refused rows are in the tables", n)
	}
}

func TestGetDoesNotAllocate(t *testing.T) {
	db, row := NewDB(), plains()[1]
	_, err := db.Plain.Insert(row)
	must(t, err)
	if n := testing.AllocsPerRun(100, func() {
		byID, _ := db.Plain.Get(row.ID)
		if byText, _ := db.Plain.GetByText(row.Text); byID != row || byText != row {
			t.Fatal("the row was not found")
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestGenericInstancesAreTables(t *testing.T) {
	db := NewDB()
	_, err1 := db.IntBox.Insert(IntBox{ID: 1, Box: &Box[int]{Items: []int{2}}})
	_, err2 := db.TextBox.Insert(TextBox{ID: "a", Items: []string{"b"}})
	must(t, errors.Join(err1, err2))
	if box, _ := db.IntBox.Get(1); box.Box.Items[0] != 2 || db.TextBox.ByItems().Eq("b").Count() != 1 {
		t.Errorf("got %+v", box)
	}
}
