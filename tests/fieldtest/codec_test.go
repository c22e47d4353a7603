package fieldtest

import (
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/schema"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/tests/fieldtest/vendored"
)

func fullEvent() Event {
	return Event{
		ID: 1, Attrs: map[string]any{"n": 1.5, "list": []any{"<a>", nil, true}}, Wave: 2, Steps: []int{1, 255},
		Price: vendored.Cents(300), Config: vendored.Config{Mode: 1, Limits: map[vendored.Mode][]*vendored.Limit{2: {{Max: 3}, nil}}},
	}
}

func TestFieldsComeBackEqual(t *testing.T) {
	dir := t.TempDir()
	events := []Event{{}, fullEvent(), {ID: 2, Attrs: map[string]any{}, Steps: []int{}}, {ID: 3, Steps: make([]int, 5000)}}
	invoice := Invoice{Total: Money{1999, "EUR"}, Parent: NullID{}}
	for round := range 2 {
		db, err := OpenDB(dir)
		must(t, err)
		if round == 0 {
			must(t, errorOf(db.Event.InsertMany(events)))
			must(t, errorOf(db.Invoice.Insert(invoice)))
		}
		wantEqual(t, db.Event.All().Collect(), events)
		wantEqual(t, db.Invoice.All().Collect(), []Invoice{invoice})
		must(t, db.Checkpoint(t.Context()))
		must(t, db.Verify(t.Context()))
		must(t, db.Close())
	}
}

func TestEqualMethodDecides(t *testing.T) {
	db := NewDB()
	must(t, errorOf(db.Event.Insert(Event{Amounts: map[string]vendored.Amount{"a": vendored.AmountOf(5)}})))
	if got, _ := db.Event.Get(0); !got.Amounts["a"].Equal(vendored.AmountOf(5)) {
		t.Errorf("got %v", got.Amounts)
	}
}

func TestValuesThatWouldChangeAreRefused(t *testing.T) {
	db := NewDB()
	cyclic := map[string]any{}
	cyclic["self"] = cyclic
	for _, c := range []struct {
		row    Event
		kind   error
		phrase string
	}{
		{Event{Attrs: map[string]any{"a": []any{1}}}, nil, `field Attrs: the value["a"][0] has type int and would read back as float64`},
		{Event{Attrs: map[string]any{"a": "\xff"}}, nil, `field Attrs: the value["a"] would read back changed`},
		{Event{Attrs: cyclic}, nil, "cycle"},
		{Event{Attrs: map[string]any{"a": strings.Repeat("x", schema.MaxRow)}}, wt.ErrTooLarge, "field Attrs"},
		{Event{Wave: 1 + 2i}, nil, "field Wave: the value would read back changed"},
		{Event{Steps: []int{256}}, errStep, "field Steps"},
		{Event{Price: vendored.Cents(1999)}, nil, "field Price: the value.cents would read back changed"},
	} {
		wantError(t, errorOf(db.Event.Insert(c.row)), c.kind, c.phrase)
	}
	wantEqual(t, db.Event.Len(), 0)
}

// 300 cents and 399 have the same text, which the encoder remembers having read.
func TestRememberedTextStillChecksTheValue(t *testing.T) {
	var e impl.Encoder
	for _, cents := range []int{300, 300, 399} {
		must(t, e.Err())
		e.Text(new(vendored.Cents(cents)), "")
	}
	wantError(t, e.Err(), nil, "would read back changed")
}

// word keeps its upper case once it has been asked for it.
type word struct{ text, upper string }

func (w *word) MarshalBinary() ([]byte, error) { return []byte(w.text), nil }
func (w *word) MarshalText() ([]byte, error)   { return w.MarshalBinary() }
func (w *word) UnmarshalText(b []byte) error   { return w.UnmarshalBinary(b) }

func (w *word) UnmarshalBinary(b []byte) error {
	w.text = string(b)
	return nil
}

func TestMarshalerMayLeaveOutACache(t *testing.T) {
	var e impl.Encoder
	e.Binary(&word{"a", "A"}, "")
	e.Text(&word{"a", "A"}, "")
	must(t, e.Err())
}

func TestExportShowsJSONInPlace(t *testing.T) {
	row := fullEvent()
	row.Config, row.Amounts = vendored.Config{}, map[string]vendored.Amount{"a": vendored.AmountOf(5), "z": {}}
	wantEqual(t, string(planOf(t, &dbEventDef).Printer().Line(encode(t, &dbEventDef, row))),
		`{"ID":1,"Attrs":{"list":["\u003ca\u003e",null,true],"n":1.5},"Wave":"QAAAAAAAAAA=","Steps":"Af8=",`+
			`"Amounts":{"a":{"n":5},"z":null},"Price":"3","Config":{"Mode":0,"Limits":null}}`+"\n")
}

var migrateEvent = wt.Migrate(func(_ int, old wt.Record, row *LaterEvent) (err error) {
	stored, _ := old.Get("Steps")
	row.Steps, err = new(stepsCodec).Decode(stored.([]byte))
	return err
})

func TestMigrationReadsACodecsBytes(t *testing.T) {
	dir, want := t.TempDir(), fullEvent()
	db, err := OpenDB(dir)
	must(t, err)
	must(t, errorOf(db.Event.Insert(want)))
	must(t, db.Close())

	wantError(t, errorOf(OpenLater(dir)), wt.ErrSchema, "stored as []int by stepsCodec (codec) and declared as []int64")
	later, err := OpenLater(dir, migrateEvent, wt.AllowDrop("Event.Wave", "Event.Amounts", "Event.Price", "Event.Config"))
	must(t, err)
	wantEqual(t, later.LaterEvent.All().Collect(), []LaterEvent{{ID: 1, Attrs: want.Attrs, Steps: want.Steps}})
	must(t, later.Close())
}
