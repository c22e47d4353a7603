package keys

import (
	"errors"
	"math"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

// rows ascend in every field, and cross zero where the type can.
func rows() (all []Key) {
	for i, n := range []int{-100, -1, 0, 1, 100} {
		b := byte(n + 128)
		at := time.Date(2000+100*n, 1, 1, 0, 0, 0, 0, time.UTC)
		addr := netip.AddrFrom4([4]byte{192, 0, 2, b})
		name := Name([]string{"", "k", "k\x00", "k\x01", "z"}[i])
		all = append(all, Key{
			ID: Serial(i + 1), Flag: n > 0, Int: int64(n) << 50, Uint: b, Float: float64(n) / 3, Ratio: Ratio(n) / 7,
			Name: name, Bytes: []byte(name), Blob: Blob{b}, Short: [4]byte{b, 1}, UUID: UUID{15: b},
			Time: at, Stamp: Stamp(at), Addr: addr, Host: Host(addr),
			Maybe: new(int32(n)), Aliases: []*Name{nil, &name, &name}, Seen: &[]UUID{{b}},
		})
	}
	return all
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkGets(t *testing.T, table KeyReader, r Key) {
	t.Helper()
	n := 0
	check := func(got Key, ok bool) {
		t.Helper()
		if n++; !ok || !reflect.DeepEqual(got, r) {
			t.Errorf("look-up %d of row %d gave row %d, %v", n, r.ID, got.ID, ok)
		}
	}
	check(table.Get(r.ID))
	check(table.GetByInt(r.Int))
	check(table.GetByIntArctic(r.Int))
	check(table.GetByIntBTree(r.Int))
	check(table.GetByUint(r.Uint))
	check(table.GetByFloat(r.Float))
	check(table.GetByRatioFlag(r.Ratio, r.Flag))
	check(table.GetByName(r.Name))
	check(table.GetByNameUint(r.Name, r.Uint))
	check(table.ByNameUint().Eq(r.Name).Eq(r.Uint).First())
	check(table.GetByBytes(r.Bytes))
	check(table.GetByBlob(r.Blob))
	check(table.GetByShort(r.Short))
	check(table.GetByUUID(r.UUID))
	check(table.GetByTime(r.Time.In(time.FixedZone("", 3600))))
	check(table.GetByStamp(r.Stamp))
	check(table.GetByAddr(r.Addr))
	check(table.GetByHost(r.Host))
	check(table.GetByMaybe(*r.Maybe))
	check(table.GetByAliases(r.Name))
	check(table.ByFlagSeenTime().Eq(r.Flag).Eq((*r.Seen)[0]).Eq(r.Time).First())
}

func checkRanges(t *testing.T, table KeyReader, low, high Key) {
	t.Helper()
	for name, q := range map[string]wt.Query[Key]{
		"ID":        table.ByID().Between(low.ID, high.ID),
		"Int":       table.ByInt().Between(low.Int, high.Int),
		"IntArctic": table.ByIntArctic().Between(low.Int, high.Int),
		"IntBTree":  table.ByIntBTree().Between(low.Int, high.Int),
		"Uint":      table.ByUint().Between(low.Uint, high.Uint),
		"Float":     table.ByFloat().Between(low.Float, high.Float),
		"Ratio":     table.ByRatioFlag().Between(low.Ratio, high.Ratio),
		"Name":      table.ByName().Prefix("k"),
		"Bytes":     table.ByBytes().Prefix([]byte("k")),
		"Blob":      table.ByBlob().Between(low.Blob, high.Blob),
		"Short":     table.ByShort().Between(low.Short, high.Short),
		"UUID":      table.ByUUID().Between(low.UUID, high.UUID),
		"Time":      table.ByTime().Between(low.Time, high.Time),
		"Stamp":     table.ByStamp().Between(low.Stamp, high.Stamp),
		"Addr":      table.ByAddr().Between(low.Addr, high.Addr),
		"Host":      table.ByHost().Between(low.Host, high.Host),
		"Maybe":     table.ByMaybe().Between(*low.Maybe, *high.Maybe),
		"Aliases":   table.ByAliases().Between(low.Name, high.Name),
	} {
		var ids []Serial
		for _, row := range append(q.Collect(), q.Desc().Collect()...) {
			ids = append(ids, row.ID)
		}
		if !slices.Equal(ids, []Serial{2, 3, 4, 4, 3, 2}) {
			t.Errorf("%s, up and then down, gave %v", name, ids)
		}
	}
	if n := table.ByFlag().Eq(true).Count(); n != 2 {
		t.Errorf("%d rows have the flag, want 2", n)
	}
}

func TestEveryKeySurvivesLogAndCheckpoint(t *testing.T) {
	dir, all := t.TempDir(), rows()
	visit := Visit{all[1].Host, all[1].Time, all[1].UUID, []byte("/")}
	var visitKey VisitKey
	for round := range 3 {
		db, err := OpenDB(dir)
		must(t, err)
		switch round {
		case 0:
			for _, row := range all {
				row.ID = 0
				_, err = db.Key.Insert(row)
				must(t, err)
			}
			visitKey, err = db.Visit.Insert(visit)
			must(t, err)
			_, err = db.Token.Insert(Token{visit.User})
			must(t, err)
		case 1:
			must(t, db.Checkpoint(t.Context()))
		}
		for _, row := range all {
			checkGets(t, db.Key, row)
		}
		checkRanges(t, db.Key, all[1], all[3])
		if got, _ := db.Visit.Get(visitKey); !reflect.DeepEqual(got, visit) {
			t.Errorf("the visit is %+v", got)
		}
		if _, ok := db.Token.Get(visit.User); !ok {
			t.Error("the token is gone")
		}
		if round == 2 {
			must(t, errors.Join(db.Visit.Delete(visitKey), db.Token.Delete(visit.User), db.Key.Delete(1)))
		}
		must(t, db.Verify(t.Context()))
		must(t, db.Close())
	}
}

func TestFloatKeys(t *testing.T) {
	db := NewDB()
	if _, err := db.Key.Insert(Key{Float: math.NaN()}); !errors.Is(err, wt.ErrInvalidKey) {
		t.Errorf("NaN gave %v", err)
	}
	_, err := db.Key.Insert(Key{Float: math.Copysign(0, -1)})
	must(t, err)
	if row, ok := db.Key.GetByFloat(0); !ok || !math.Signbit(row.Float) {
		t.Errorf("0 found %v, %v; want the row with -0", row.Float, ok)
	}
}
