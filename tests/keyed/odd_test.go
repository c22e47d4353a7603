package keyed

import (
	"database/sql"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

//go:generate go tool worktablegen -db Odds -type Odd,Referrer -output odds_gen_test.go

type (
	moment     time.Time
	bigPointer *big.Int
	mixed      struct {
		at   moment
		ip   net.IP
		n    big.Int
		note string `wt:"-"`
	}
	wide struct {
		A, B, C, D string
		Deep       *[]int8
		Rank       sql.Null[Address]
	}
	Extra struct{ Level int }
)

func (e *Extra) Doubled() int { return 2 * e.Level }

// Odd combines the forms of keys in ways that few programs will.
type Odd struct {
	Key    mixed                       `wt:"pk,desc,persist"`
	Twice  **string                    `wt:"unique,keepnil,backend=hash"`
	Bigs   []bigPointer                `wt:"index"`
	Names  []*sql.NullString           `wt:"unique,keepnil"`
	Pairs  *map[string]sql.Null[*bool] `wt:"index,omitnil"`
	Net    *netip.Prefix               `wt:"index,keepnil"`
	Sparse wide                        `wt:"index=Sparse.D+Sparse.Deep,omitnil;unique=Sparse.Rank,keepnil,omitzero"`
	*Extra `wt:"index=Doubled()+Level;index=Place(),keepnil;index=Tally()"`
}

func (o *Odd) Place() (*Address, bool) { return nil, o.Twice != nil }
func (o *Odd) Tally() map[string]int   { return map[string]int{"bigs": len(o.Bigs)} }

// Referrer refers to a primary key that is a struct and descends.
type Referrer struct {
	ID  int      `wt:"pk,persist=false"`
	Odd []*mixed `wt:"index,ref=Odd,cascade"`
}

func TestOddKeys(t *testing.T) {
	at := moment(time.Unix(5, 0).UTC())
	full := Odd{
		Key: mixed{at: at, ip: net.IP{1, 2, 3, 4}, n: *big.NewInt(-7)}, Twice: new(new("x")), Bigs: []bigPointer{nil, big.NewInt(3)},
		Names: []*sql.NullString{nil, {}, new(text("n"))}, Pairs: &map[string]sql.Null[*bool]{"a": {V: new(true), Valid: true}, "b": {Valid: true}},
		Net: new(netip.MustParsePrefix("10.0.0.0/8")), Extra: &Extra{4},
		Sparse: wide{Deep: &[]int8{2, 1}, Rank: sql.Null[Address]{V: Address{"a", "b"}, Valid: true}},
	}
	db := NewOdds()
	must(t, insert(db.Odd, full, Odd{Key: mixed{at: at, note: "not in the key"}}))
	must(t, insert(db.Referrer, Referrer{1, []*mixed{nil, &full.Key}}))
	if err := insert(db.Referrer, Referrer{2, []*mixed{{}, {ip: net.IP{9}}}}); !errors.Is(err, wt.ErrReference) {
		t.Errorf("a dangling reference gives %v", err)
	}
	must(t, db.Verify(t.Context()))

	if got, _ := db.Odd.Get(mixed{at, net.ParseIP("1.2.3.4"), *big.NewInt(-7), "ignored"}); !reflect.DeepEqual(got, full) {
		t.Errorf("got %+v", got)
	}
	if got, ok := db.Odd.GetByTwice(nil); !ok || got.Extra != nil {
		t.Errorf("nil finds %+v, %v", got, ok)
	}
	for _, c := range [][2]string{
		{"1.2.3.4 -7:1 <nil> 0:1", counted(db.Odd.ByKey().Counts(), func(k mixed) any { return fmt.Sprint(k.ip, &k.n) })},
		{"3:1", counted(db.Odd.ByBigs().Counts(), itself)},
		{"<nil>:1 {n true}:1", counted(db.Odd.ByNames().Counts(), pointee)},
		{"a:1", counted(db.Odd.ByPairs().Counts(), itself)},
		{"<nil>:1 10.0.0.0/8:1", counted(db.Odd.ByNet().Counts(), pointee)},
		{"1:1 2:1", counted(db.Odd.BySparseDSparseDeep().Eq("").Counts(), itself)},
		{"{{a b} true}:1", counted(db.Odd.BySparseRank().Counts(), itself)},
		{"8:1", counted(db.Odd.ByDoubledLevel().Counts(), itself)},
		{"<nil>:1", counted(db.Odd.ByPlace().Counts(), pointee)},
		{"0:1 2:1", counted(db.Odd.ByTally().Eq("bigs").Counts(), itself)},
		{"1", fmt.Sprint(db.Odd.ByNet().Containing(netip.MustParseAddr("10.1.1.1")).Count())},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[1], c[0])
		}
	}
	must(t, db.Odd.Delete(full.Key))
	if db.Referrer.Len() != 0 {
		t.Error("the delete did not cascade")
	}
}
