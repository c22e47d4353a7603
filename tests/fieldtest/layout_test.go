package fieldtest

import (
	"crypto/sha256"
	"encoding/hex"
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/keyplan"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/jobs"
)

var seeds = flag.Int("seeds", 300, "random rows for each property")

// frozenDigest is the SHA-256 of the first frozenSeeds random rows, as the release of format 1 encoded them.
const (
	frozenSeeds  = 300
	frozenDigest = "393b756e8dadfc195f3b046198f3ecbf81e181e3774280e2e0ae5f6b972ef181"
)

func converter(t *testing.T, from, to *keyplan.Plan) *convert.Converter {
	t.Helper()
	change, err := convert.Compare(from, to, convert.Rules{})
	must(t, err)
	return change.Converter()
}

func TestLayoutsAgree(t *testing.T) {
	NewDB() // prepares the arenas
	plain, packed := planFrom(t, frozen(t, "Nested.json")), planOf(t, &dbNestedDef)
	pack, unpack, fromPlain := converter(t, plain, packed), converter(t, packed, plain), convert.FromPlain(packed)
	digest := sha256.New()
	for seed := range max(*seeds, frozenSeeds) {
		row := random[Nested](seed)
		packedRow := encode(t, &dbNestedDef, row)
		must(t, packed.Validate(packedRow))
		plainRow, err := unpack.Convert(packedRow)
		must(t, err)
		if seed < frozenSeeds {
			digest.Write([]byte(plainRow))
		}
		for _, c := range []struct {
			with     *convert.Converter
			from, to string
		}{{pack, plainRow, packedRow}, {fromPlain, plainRow, packedRow}} {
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
	wantEqual(t, hex.EncodeToString(digest.Sum(nil)), frozenDigest)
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
	wantEqual(t, dbFlatDef.Schema, frozen(t, "Flat.json"))
	wantEqual(t, encode(t, &dbFlatDef, random[Flat](3)), frozen(t, "Flat.row"))
}

func TestZeroFieldsTakeNoRoom(t *testing.T) {
	none, one := encode(t, &dbJobDef, Job{Groups: []*jobs.Group{nil}}), encode(t, &dbJobDef, Job{Groups: []*jobs.Group{{}}})
	wantEqual(t, len(one), len(none)+1)
}

func TestStoreOfFormatOneIsConverted(t *testing.T) {
	dir := frozenCopy(t, "store") // it has half of its rows in a checkpoint, and the rest in the log
	invoice := Invoice{ID: 1, Tags: []string{"a", "b"}, Total: Money{300, "EUR"}, Lines: map[string][]Money{"x": {{100, "EUR"}, {}}}, Parent: NullID{7, true}}
	nested := func(id int) Nested {
		row := random[Nested](id)
		row.ID = int64(id)
		return row
	}
	const rows = 20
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
