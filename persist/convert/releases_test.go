package convert_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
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

// A deployment is a stored table of one row, which release after release opens. A release is the type of a row.
type deployment struct {
	testing.TB
	packed  bool
	version int
	stored  *keyplan.Plan // as a store has it
	running *keyplan.Plan
	row     string
}

// deploy runs a test in both layouts, from a first release that has written a row.
func deploy(t testing.TB, first any, test func(*deployment)) {
	t.Helper()
	for _, packed := range []bool{false, true} {
		d := &deployment{TB: t, packed: packed, version: 1}
		d.stored, d.row = laidOut(t, first, 1, packed)
		d.running = d.stored
		test(d)
	}
}

func (d *deployment) tryOpen(release any, rules convert.Rules) error {
	d.Helper()
	declared, _ := laidOut(d.TB, release, d.version, d.packed)
	declared.Zeros, rules.Unicode = rowcodec.ZerosOf(&declared.Layout, reflect.TypeOf(release)), keyplan.UnicodeVersion
	change, err := convert.Adopt(d.stored, declared, rules)
	if err != nil || change == nil {
		return err
	}
	row, err := change.Converter().Convert(d.row)
	if err = errors.Join(err, change.CheckUnread()); err != nil {
		return err
	}
	if !change.RewritesRows() && row != d.row {
		d.Fatalf("the row went from %q to %q in a change that rewrites none", d.row, row)
	}
	description, err := json.Marshal(change.To.Table)
	if err != nil {
		d.Fatal(err)
	}
	var table schema.Table
	if err := json.Unmarshal(description, &table); err != nil {
		d.Fatal(err)
	}
	if d.stored, err = keyplan.Compile(&table); errors.Join(err, table.CheckLineage()) != nil {
		d.Fatal(err, table.CheckLineage())
	}
	if !table.Declared().Equal(declared.Table) {
		d.Fatalf("the stored description does not give the declared one back: %s", description)
	}
	if again, err := convert.Adopt(d.stored, declared, rules); again != nil || err != nil {
		d.Fatalf("a second open gives %v, %v", again, err)
	}
	d.running, d.row = change.To, row
	return d.stored.Validate(row)
}

// open opens the table as the release of a row, and checks that it reads that row.
func (d *deployment) open(want any, allowDrop ...string) {
	d.Helper()
	if err := d.tryOpen(want, convert.Rules{AllowDrop: allowDrop}); err != nil {
		d.Fatal(err)
	}
	plan, row := laidOut(d.TB, want, d.version, d.packed)
	if own := strings.TrimSuffix(d.row, d.stored.CarriedPart(d.row)); own != row {
		d.Fatalf("got %v, want %v", d.stored.Record(d.row), plan.Record(row))
	}
}

func (d *deployment) refuses(release any, says ...string) {
	d.Helper()
	err := d.tryOpen(release, convert.Rules{})
	if !errors.Is(err, errs.ErrSchema) || slices.ContainsFunc(says, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
		d.Fatalf("got %v, want ErrSchema with %q", err, says)
	}
}

func (d *deployment) insert(row any) {
	if _, d.row = laidOut(d.TB, row, d.version, d.packed); d.running.Carrier != nil {
		d.row += d.running.Carrier.Zeros
	}
}

func (d *deployment) update(row any) {
	before := d.row
	if d.insert(row); d.running.Carrier != nil {
		d.row = d.running.Carrier.Inherit(before, d.row)
	}
}

func (d *deployment) upgrade(row any) {
	d.Helper()
	if err := d.tryOpen(row, convert.Rules{}); err != nil {
		d.Fatal(err)
	}
	d.update(row)
}

func (d *deployment) carries(want ...string) {
	d.Helper()
	if got := d.stored.Table.Carrying(); !slices.Equal(got, want) {
		d.Fatalf("it carries %q, want %q", got, want)
	}
}

type (
	firstLine  struct{ Item string }
	secondLine struct {
		Count int8
		Item  string
	}
	firstOrder struct {
		ID    int
		Title string
		Stock int16
		Home  *firstLine
		Pair  [2]firstLine
		Lines []firstLine
		Extra map[string]firstLine
	}
	secondOrder struct {
		ID    int
		Note  string
		Name  string `was:"Title"`
		Stock int32
		Home  *secondLine
		Pair  [2]secondLine
		Lines []secondLine
		Extra map[string]secondLine
	}
	// thirdOrder has renamed Name again, and given its first name to a new field.
	thirdOrder struct {
		ID    int
		Note  string
		Label string `was:"Name"`
		Title big.Int
		Stock float64
		Home  *secondLine
		Pair  [2]secondLine
		Lines []secondLine
		Extra map[string]secondLine
	}
)

func someSecond() secondOrder {
	return secondOrder{
		1, "note", "name", -7, &secondLine{1, "h"}, [2]secondLine{{2, "p"}, {3, "q"}},
		[]secondLine{{4, "a"}, {0, "b"}, {5, "c"}}, map[string]secondLine{"k": {6, "x"}, "l": {7, "y"}},
	}
}

func someFirst() firstOrder {
	return firstOrder{
		1, "name", -7, &firstLine{"h"}, [2]firstLine{{"p"}, {"q"}}, []firstLine{{"a"}, {"b"}, {"c"}}, map[string]firstLine{"k": {"x"}, "l": {"y"}},
	}
}

func TestCarriedValuesOutliveUpdates(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*deployment, firstOrder)
		want func(*secondOrder)
	}{
		"none": {func(*deployment, firstOrder) {}, func(*secondOrder) {}},
		"of its own fields": {
			func(d *deployment, o firstOrder) { o.Title, o.Home.Item, o.Pair[1].Item = "t", "", "r"; d.update(o) },
			func(o *secondOrder) { o.Name, o.Home.Item, o.Pair[1].Item = "t", "", "r" },
		},
		"of a slice": {
			func(d *deployment, o firstOrder) { slices.Reverse(o.Lines); d.update(o) },
			func(o *secondOrder) { o.Lines = []secondLine{{0, "c"}, {0, "b"}, {0, "a"}} },
		},
		"of a map": {
			func(d *deployment, o firstOrder) { delete(o.Extra, "k"); d.update(o) },
			func(o *secondOrder) { o.Extra = map[string]secondLine{"l": {0, "y"}} },
		},
		"to nil and back": {
			func(d *deployment, o firstOrder) { o.Home, o.Lines = nil, nil; d.update(o); d.update(someFirst()) },
			func(o *secondOrder) { o.Home.Count, o.Lines[0].Count, o.Lines[2].Count = 0, 0, 0 },
		},
		"a new row": {
			func(d *deployment, _ firstOrder) { d.insert(firstOrder{ID: 1, Home: &firstLine{"n"}}) },
			func(o *secondOrder) { *o = secondOrder{ID: 1, Home: &secondLine{0, "n"}} },
		},
	} {
		t.Run(name, func(t *testing.T) {
			deploy(t, firstOrder{}, func(d *deployment) {
				d.upgrade(someSecond())
				d.open(someFirst())
				d.carries("Home.Count", "Pair.Count", "Lines.Count", "Extra.Count", "Note")
				c.edit(d, someFirst())
				want := someSecond()
				c.want(&want)
				d.open(want)
				d.carries()
			})
		})
	}
}

func TestReleasesInAnyOrderLoseNothing(t *testing.T) {
	deploy(t, firstOrder{}, func(d *deployment) {
		first, second := someFirst(), someSecond()
		third := thirdOrder{1, "note", "name", *big.NewInt(9), -7, second.Home, second.Pair, second.Lines, second.Extra}
		d.upgrade(second)
		d.upgrade(third)
		rng := rand.New(rand.NewPCG(1, 2))
		for n := range 60 {
			release := rng.IntN(3)
			d.open([]any{first, second, third}[release])
			first.Title = strings.Repeat("x", n)
			second.Name, third.Label = first.Title, first.Title
			d.update([]any{first, second, third}[release])
		}
		d.open(first)
		d.insert(firstOrder{ID: 1})
		d.open(thirdOrder{ID: 1})
	})
}

func TestRollbackOfEveryAutomaticChange(t *testing.T) {
	type (
		embedding struct {
			ID int
			*Base
		}
		audited struct {
			ID int
			OnlyA
		}
		Audit struct{ By, Why string }
		timed struct {
			At time.Time
			N  int
		}
	)
	at := time.Unix(5, 0).UTC()
	for name, c := range map[string][2]any{
		"to a pointer":             {holding(int16(3)), holding(new(int32(3)))},
		"bytes to words":           {holding([]byte{255}), holding([]uint16{255})},
		"floats":                   {holding([]float32{0.1, float32(math.Inf(1))}), holding([]float64{float64(float32(0.1)), math.Inf(1)})},
		"keys of a map":            {holding(map[int8]int{1: 1, -1: 2}), holding(map[float32]int{1: 1, -1: 2})},
		"into an embedded pointer": {plain{1, "a", "b"}, embedding{1, &Base{"a", "b"}}},
		"a new embedded pointer":   {struct{ ID int }{1}, embedding{1, &Base{"a", "b"}}},
		"a field of an embedded struct": {audited{1, OnlyA{"a"}}, struct {
			Base
			ID int
		}{Base{"a", "b"}, 1}},
		"a new embedded struct": {plain{1, "a", "b"}, struct {
			Audit
			ID   int
			A, B string
		}{Audit{"me", "so"}, 1, "a", "b"}},
		"a recursive type": {
			holding(narrowTree{[]narrowTree{{[]narrowTree{{nil, -3}}, 2}}, 1}),
			holding(wideTree{1, "a", []*wideTree{{2, "", []*wideTree{{N: -3, Tag: "b"}}}}}),
		},
		"a new recursive type":        {struct{ ID int }{1}, holding(wideTree{1, "a", []*wideTree{{2, "b", nil}}})},
		"a slice of empty structs":    {holding(make([]struct{}, 2)), holding([]OnlyA{{"a"}, {"b"}})},
		"a slice with times":          {holding([]struct{ At time.Time }{{at}}), holding([]timed{{at, 1}})},
		"a zero field in a map's key": {holding(map[OnlyA]int{{"a"}: 1}), holding(map[Base]int{{"a", ""}: 1})},
	} {
		t.Run(name, func(t *testing.T) {
			deploy(t, c[0], func(d *deployment) {
				d.upgrade(c[1])
				d.open(c[0])
				d.update(c[0])
				d.open(c[1])
			})
		})
	}
}

func TestValueThatNoLongerFitsNamesItsRow(t *testing.T) {
	for _, c := range [][2]any{
		{one[int8]{}, holding(int16(128))},
		{one[int8]{}, holding(int64(-129))},
		{one[uint8]{}, holding(int16(-1))},
		{one[uint32]{}, holding(uint64(1 << 63))},
		{one[int32]{}, holding(0.5)},
		{one[int32]{}, holding(math.NaN())},
		{one[int16]{}, holding(float32(1 << 15))},
		{one[float32]{}, holding(0.1)},
		{one[[]byte]{}, holding([]uint16{1, 256})},
		{one[string]{}, holding[*string](nil)},
		{one[map[OnlyA]int]{}, holding(map[Base]int{{"a", "b"}: 1})},
		{plain{}, struct {
			ID int
			*Base
		}{ID: 1}},
	} {
		deploy(t, c[0], func(d *deployment) {
			d.upgrade(c[1])
			d.refuses(c[0], "field T.", "ID 1")
		})
	}
}

func TestNewReleaseOnARolledBackTable(t *testing.T) {
	type (
		titled struct {
			ID    int
			Title string
		}
		renamed struct {
			ID   int
			Name string `was:"Title"`
			Note string
		}
		// successor follows renamed, and has shed its was= clause.
		successor struct {
			ID              int
			Name, Note, New string
		}
		hotfix struct {
			ID         int
			Title, New string
		}
		merged struct {
			ID               int
			Title, New, Note string
		}
	)
	rolledBack := func(test func(*deployment)) {
		t.Helper()
		deploy(t, titled{}, func(d *deployment) {
			d.upgrade(renamed{1, "name", "note"})
			d.open(titled{1, "name"})
			test(d)
		})
	}
	rolledBack(func(d *deployment) {
		d.open(successor{1, "name", "note", ""})
		d.open(titled{1, "name"})
	})
	rolledBack(func(d *deployment) { d.open(merged{1, "name", "", "note"}) })
	rolledBack(func(d *deployment) {
		d.refuses(hotfix{}, `wt.AllowDrop("T.Note")`)
		d.open(hotfix{1, "name", ""}, "T.Note")
		d.open(renamed{1, "name", ""})
	})
	rolledBack(func(d *deployment) {
		d.open(titled{1, "name"}, "T.Note")
		d.carries()
		d.open(renamed{1, "name", ""})
	})
	rolledBack(func(d *deployment) {
		d.version = 2
		err := d.tryOpen(struct {
			ID   int
			Name string
		}{}, convert.Rules{Migrate: func(_ int, old rowcodec.Record, converted string) (string, error) {
			if note, _ := old.Get("Note"); note != "note" {
				d.Errorf("the migration got %v", old)
			}
			return converted, nil
		}})
		if err != nil || d.stored.Table.Lineage != nil {
			d.Fatalf("got %v, and the lineage %v", err, d.stored.Table.Lineage)
		}
		d.refuses(titled{}, "T.Name is gone") // the versions before are forgotten
	})
}

func TestAllowDropDiscardsCarriedValues(t *testing.T) {
	deploy(t, firstOrder{}, func(d *deployment) {
		d.upgrade(someSecond())
		d.open(someFirst(), "T.Lines.Count")
		d.open(someFirst(), "T.Pair.Count", "T.Extra.Count")
		d.carries("Home.Count", "Note")
		want := someSecond()
		want.Pair, want.Lines, want.Extra = [2]secondLine{{0, "p"}, {0, "q"}}, []secondLine{{0, "a"}, {0, "b"}, {0, "c"}}, map[string]secondLine{"k": {0, "x"}, "l": {0, "y"}}
		d.open(want)
	})
	deploy(t, struct{ ID int }{1}, func(d *deployment) {
		d.upgrade(holding(Base{"a", "b"}))
		d.open(struct{ ID int }{1})
		d.open(struct{ ID int }{1}, "T.V.A")
		d.open(holding(Base{"", "b"}))
	})
}

func TestFieldThatANewerReleaseDroppedIsCarriedToo(t *testing.T) {
	deploy(t, holding(Base{"a", "b"}), func(d *deployment) {
		d.open(holding(OnlyA{"a"}), "T.V.B")
		d.open(holding(Base{"a", ""}))
		d.update(holding(Base{"a", "again"}))
		d.open(holding(OnlyA{"a"}))
		d.open(holding(Base{"a", "again"}))
	})
}

func TestAnyResidueIsSafeToRead(t *testing.T) {
	deploy(t, firstOrder{}, func(d *deployment) {
		d.upgrade(someSecond())
		d.open(someFirst())
		stored, row := d.stored, d.row
		field := stored.Row.Field(row, len(stored.Row.Fields)-1)
		residue, _, _ := rowcodec.CutContent(schema.Bytes, field)
		for at := len(row) - len(residue); at < len(row); at++ {
			for _, b := range []byte{0, 0x7f, 0xff} {
				d.stored, d.row = stored, row[:at]+string([]byte{b})+row[at+1:]
				if err := d.tryOpen(secondOrder{}, convert.Rules{}); err != nil {
					d.Fatalf("with %d at %d: %v", b, at, err)
				}
			}
		}
	})
}

func TestReleaseThatWroteAnEarlierFormatReturns(t *testing.T) {
	withJSON := func(row any) *keyplan.Plan {
		plan := planOf(t, row, 1)
		plan.Table.JSON = "a digest, which that format lacks"
		return plan
	}
	forward, err := convert.Adopt(planOf(t, holding(OnlyA{}), 1), withJSON(holding(Base{})), convert.Rules{})
	if err != nil {
		t.Fatal(err)
	}
	back, err := convert.Adopt(forward.To, withJSON(holding(OnlyA{})), convert.Rules{})
	if err != nil || !slices.Equal(back.To.Table.Carrying(), []string{"V.B"}) {
		t.Errorf("got %v, %v", back, err)
	}
}
