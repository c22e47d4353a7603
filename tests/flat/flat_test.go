package flat

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	wt "github.com/worktable/worktable/runtime"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keyed returns row n. Half of the numbers are negative, and the names have every length from 1 to over 128.
func keyed(n int) Keyed {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	signed := n/2*(1-n%2*2) - n%2
	row := Keyed{
		ID: int32(signed * 7919), Name: Label(strings.Repeat("x", n%140) + fmt.Sprint(n)), Level: Level(signed),
		Wide: random.Uint64(), Shop: int8(signed), Tail: strings.Repeat("\x00y", n%10),
	}
	for _, array := range [][]byte{row.UUID[:], row.MAC[:], row.Sum[:]} {
		for i := range array {
			array[i] = byte(random.Uint32())
		}
	}
	return row
}

// There are enough rows for some tags in the hash tables to match by chance.
const keyedRows = 1500

func wantKeyed(t *testing.T, scope string, table KeyedReader, present func(n int) bool) {
	t.Helper()
	for n := range 2 * keyedRows {
		key, want := keyed(n), Keyed{}
		if present(n) {
			want = key
		}
		check := func(row Keyed, ok bool) {
			t.Helper()
			if row != want || ok != present(n) {
				t.Fatalf("%s: row %d came as %v, %v", scope, n, row, ok)
			}
		}
		check(table.Get(key.ID))
		check(table.GetByName(key.Name))
		check(table.GetByLevel(key.Level))
		check(table.GetByWide(key.Wide))
		check(table.GetByUUID(key.UUID))
		check(table.GetByMAC(key.MAC))
		check(table.GetBySum(key.Sum))
		check(table.GetByShopName(key.Shop, key.Name))
		check(table.GetByTriple(key.Tail, key.Level, key.MAC))
	}
}

func TestEveryPlainKeyFindsItsRowInEveryScope(t *testing.T) {
	stored, err := OpenDB(t.TempDir())
	must(t, err)
	defer func() { must(t, stored.Close()) }()
	for _, db := range []*DB{NewDB(), stored} {
		var rows []Keyed
		for n := range keyedRows {
			rows = append(rows, keyed(n))
		}
		_, err := db.Keyed.InsertMany(rows)
		must(t, err)
		before := func(n int) bool { return n < keyedRows }
		after := func(n int) bool { return before(n) != (n%3 == 0) }
		change := func(tx *DBTx) {
			for n := 0; n < keyedRows; n += 3 {
				_, err := tx.Keyed.Insert(keyed(keyedRows + n))
				must(t, errors.Join(err, tx.Keyed.Delete(keyed(n).ID)))
			}
		}
		view, fork := db.View(), db.Fork()
		wantKeyed(t, "the database", db.Keyed, before)
		wantKeyed(t, "a fresh view", view.Keyed, before)
		change(fork)
		wantKeyed(t, "a fork", fork.Keyed, after)
		must(t, db.Update(func(tx *DBTx) error {
			wantKeyed(t, "a transaction", tx.Keyed, before)
			change(tx)
			wantKeyed(t, "a transaction that has written", tx.Keyed, after)
			wantKeyed(t, "the database beside it", db.Keyed, before)
			return nil
		}))
		wantKeyed(t, "the database after it", db.Keyed, after)
		wantKeyed(t, "an old view", view.Keyed, before)
		view.Close()
		fork.Rollback()
	}
}

func TestASingleWriteStoresTheBytesOfTheEncoder(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	random, zones := rand.New(rand.NewPCG(1, 2)), []*time.Location{time.UTC, time.Local, berlin, time.FixedZone("", -3600)}
	lengths := []int{0, 1, 127, 128, 129, 3000, 16383, 16384}
	var rows []Valued
	for n := range 2 * len(lengths) * len(lengths) {
		at := time.Unix(random.Int64N(1<<33)-1<<32, random.Int64N(1e9))
		key, last := "", strings.Repeat("z", lengths[n/len(lengths)%len(lengths)])
		if n > 0 {
			key = fmt.Sprintf("%0*d", min(lengths[n%len(lengths)], 4000), n)
		}
		rows = append(rows, Valued{
			Key: key, On: n%2 == 0, Tiny: uint8(n), Level: Level(-n), Letter: -random.Int32(), Count: -random.Int(),
			Ratio: float32(math.Copysign(0, -1)), Exact: random.NormFloat64(), At: at.In(zones[n%len(zones)]),
			Raw: [3]byte{1, byte(n), 3}, Seen: Stamp(at.UTC()), Last: Label(last),
		})
	}
	db := NewDB()
	for _, row := range rows {
		_, err := db.Valued.Insert(row)
		must(t, err)
	}
	// Replace takes its rows through the encoder, and writes those whose bytes differ.
	changed, err := db.Valued.All().Replace(slices.Values(rows))
	if err != nil || changed != (wt.Replaced{}) || db.Valued.Len() != len(rows) {
		t.Errorf("replacing %d rows by themselves gave %+v, %v", db.Valued.Len(), changed, err)
	}
}

func TestARefusedRowNamesItsField(t *testing.T) {
	db := NewDB()
	for field, row := range map[string]Valued{
		"Last": {Last: Label(make([]byte, 16<<20))},
		"At":   {At: time.Unix(0, 0).In(time.FixedZone("", math.MinInt32))},
	} {
		if _, err := db.Valued.Upsert(row); !errors.Is(err, wt.ErrTooLarge) || !strings.Contains(err.Error(), "field "+field) {
			t.Errorf("a row with a bad %s gave %v", field, err)
		}
	}
	if db.Valued.Len() != 0 {
		t.Error("a refused row was stored")
	}
}

func TestAKeyMayHaveTheNameOfAGettersVariable(t *testing.T) {
	db := NewDB()
	want := Clashing{ID: 1, Hash: 77, Link: 5, Match: 6, Version: "v", Probe: "p", Open: 2, Place: "here", Pos: 3, Encoded: [8]byte{4}, Hash_: 9}
	_, err := db.Clashing.Insert(want)
	must(t, err)
	check := func(row Clashing, ok bool) {
		t.Helper()
		if !ok || row != want {
			t.Errorf("got %v, %v", row, ok)
		}
	}
	check(db.Clashing.GetByHash(77))
	check(db.Clashing.GetByLink(5))
	check(db.Clashing.GetByMatch(6))
	check(db.Clashing.GetByVersion("v"))
	check(db.Clashing.GetByRest("p", 2, "here", 3, [8]byte{4}, 9))
}
