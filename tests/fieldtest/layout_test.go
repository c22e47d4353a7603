package fieldtest

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/keyplan"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/jobs"
)

var seeds = flag.Int("seeds", 300, "random rows for each property")

func converter(t *testing.T, from, to *keyplan.Plan) *convert.Converter {
	t.Helper()
	change, err := convert.Compare(from, to, convert.Rules{})
	must(t, err)
	return change.Converter()
}

func TestLayoutsAgree(t *testing.T) {
	NewDB() // prepares the arenas
	plain, packed := planOf(t, &firstNestedDef), planOf(t, &dbNestedDef)
	pack, unpack, fromPlain := converter(t, plain, packed), converter(t, packed, plain), convert.FromPlain(packed)
	for seed := range *seeds {
		row := random[Nested](seed)
		plainRow, packedRow := encode(t, &firstNestedDef, row), encode(t, &dbNestedDef, row)
		must(t, packed.Validate(packedRow))
		for _, c := range []struct {
			with     *convert.Converter
			from, to string
		}{{pack, plainRow, packedRow}, {fromPlain, plainRow, packedRow}, {unpack, packedRow, plainRow}} {
			if got, err := c.with.Convert(c.from); got != c.to {
				t.Fatalf("seed %d: converting gives other bytes than encoding (%v)", seed, err)
			}
		}
		wantEqual(t, string(packed.Printer().Line(packedRow)), string(plain.Printer().Line(plainRow)))
		for _, name := range []string{"ID", "Wide.Name", "Wide.At", "Wide.Pairs", "Wide.Unknown.Grid", "Wide.Inner.E"} {
			got, _ := packed.Record(packedRow).Get(name)
			want, _ := plain.Record(plainRow).Get(name)
			wantEqual(t, got, want)
		}
		var decoded Nested
		dbNestedDef.Decode(packedRow, &decoded)
		wantAlike(t, decoded, row)
	}
}

func TestDamagedRowsAreRefusedOrReadable(t *testing.T) {
	NewDB()
	plan, r, refused := planOf(t, &dbJobDef), rand.New(rand.NewPCG(1, 2)), 0
	for seed := range *seeds {
		whole := encode(t, &dbJobDef, random[Job](seed))
		if plan.Validate(whole[:r.IntN(len(whole))]) == nil {
			t.Fatalf("seed %d: a row that is cut short is valid", seed)
		}
		for range 30 {
			damaged := []byte(whole)
			damaged[r.IntN(len(damaged))] ^= 1 << r.IntN(8)
			if plan.Validate(string(damaged)) != nil {
				refused++
				continue
			}
			dbJobDef.Decode(string(damaged), new(Job))
			plan.Printer().Line(string(damaged))
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestFlatRowsKeepTheirDescription(t *testing.T) {
	wantEqual(t, dbFlatDef.Schema, firstFlatDef.Schema)
	row := random[Flat](3)
	wantEqual(t, encode(t, &dbFlatDef, row), encode(t, &firstFlatDef, row))
}

func TestZeroFieldsTakeNoRoom(t *testing.T) {
	none, one := encode(t, &dbJobDef, Job{Groups: []*jobs.Group{nil}}), encode(t, &dbJobDef, Job{Groups: []*jobs.Group{{}}})
	wantEqual(t, len(one), len(none)+1)
}

func TestStoreOfFirstGeneratorIsConverted(t *testing.T) {
	dir := t.TempDir()
	invoice := Invoice{ID: 1, Tags: []string{"a", "b"}, Total: Money{300, "EUR"}, Lines: map[string][]Money{"x": {{100, "EUR"}, {}}}, Parent: NullID{7, true}}
	nested := func(id int) Nested {
		row := random[Nested](id)
		row.ID = int64(id)
		return row
	}
	const rows = 20
	first, err := OpenFirst(dir)
	must(t, err)
	must(t, errorOf(first.Invoice.Insert(invoice)))
	for id := 1; id <= rows; id++ {
		must(t, errorOf(first.Nested.Insert(nested(id))))
		if id == rows/2 { // the rest stays in the log
			must(t, first.Checkpoint(t.Context()))
		}
	}
	must(t, first.Close())

	for _, opt := range []wt.Option{wt.ReadOnly(), nil, nil} {
		db, err := OpenDB(dir, opt)
		must(t, err)
		wantEqual(t, db.Invoice.ByTags().Eq("b").Collect(), []Invoice{invoice})
		for id := 1; id <= rows; id++ {
			got, _ := db.Nested.Get(int64(id))
			wantAlike(t, got, nested(id))
		}
		must(t, db.Verify(t.Context()))
		must(t, db.Close())
	}

	// The marshaler would round what the store may now hold.
	wantError(t, errorOf(OpenFirst(dir)), wt.ErrSchema, "Invoice.Total")
	db, err := OpenLater(dir, wt.KeepTable("Invoice"), migrateEvent)
	must(t, err)
	must(t, db.DropTable("Invoice"))
	must(t, db.Close())

	first, err = OpenFirst(dir, wt.KeepTable("Event"))
	must(t, err)
	for id := 1; id <= rows; id++ {
		got, _ := first.Nested.Get(int64(id))
		wantAlike(t, got, nested(id))
	}
	must(t, first.Close())
}

func TestKeysAreSetInsideWideStructs(t *testing.T) {
	db := NewDB()
	id, err := db.Nested.Insert(Nested{Header: Header{B: []string{"b"}}})
	must(t, err)
	got, _ := db.Nested.Get(1)
	wantEqual(t, []any{id, got.Header}, []any{int64(1), Header{B: []string{"b"}, ID: 1}})

	plan := planOf(t, &dbJobDef)
	row := []byte(encode(t, &dbJobDef, Job{Meta: jobs.Meta{Name: "a"}}))
	row[plan.RevisionOffset(string(row))] = 9
	wantEqual(t, string(row), encode(t, &dbJobDef, Job{Meta: jobs.Meta{Name: "a", Rev: 9}}))
}
