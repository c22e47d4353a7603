package released

import (
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"testing"
	"time"
)

const rowCount = 20

func keyed(n int) Keyed {
	parent := int64(n / 2)
	return Keyed{
		ID: uint64(n), Name: fmt.Sprintf("name%02d", n), Email: fmt.Sprintf("User%d@example.com", n), Number: int32(-n),
		Score: float64(n) / 4, Short: uint16(n), Digest: [4]byte{1, 2, 3, byte(n)}, Blob: []byte{0, byte(n)},
		At: time.Unix(int64(n), 5).UTC(), Addr: netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}),
		Tags: []string{"all", fmt.Sprint("mod", n%3)}, Parent: &parent, Flag: n%2 == 0,
	}
}

func valued(n int) Valued {
	note := "note"
	return Valued{
		Group: "group", Serial: n, Int8: -8, Int16: -16, Uint8: 8, Uint32: 32, Uint: 64, Uintptr: 65, Float32: 1.5,
		Grid: [2]int16{1, -1}, Note: &note, Counts: map[string]int{"a": 1, "b": n},
		Visits: map[time.Time]bool{time.Unix(7, 0).UTC(): true}, Prefix: netip.MustParsePrefix("192.0.2.0/24"),
		Big: new(big.Int).Lsh(big.NewInt(int64(n)), 80), Tree: Tree{"root", []Tree{{Label: "leaf"}}},
		Lists: map[string][]int{"some": {n}, "nil": nil, "empty": {}},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill leaves the rows 1 to rowCount in both stored tables, by way of every kind of write.
func fill(t *testing.T, db *DB) {
	t.Helper()
	for n := 1; n <= rowCount; n++ {
		row := keyed(n)
		row.ID, row.Name = 0, "draft"
		id, err := db.Keyed.Insert(row)
		must(t, err)
		must(t, db.Keyed.Modify(id, func(k *Keyed) error { k.Name = keyed(n).Name; return nil }))
		must(t, db.Update(func(tx *DBTx) error {
			if _, err := tx.Valued.Upsert(Valued{Group: "group", Serial: n}); err != nil {
				return err
			}
			return tx.Valued.Update(valued(n))
		}))
		if n == rowCount/2 {
			must(t, db.Checkpoint(t.Context()))
		}
	}
	_, err := db.Keyed.InsertMany([]Keyed{keyed(101), keyed(102), keyed(103)})
	must(t, err)
	must(t, db.Keyed.Delete(101))
	changed, err := db.Keyed.ByID().Gt(100).Modify(func(k *Keyed) error { k.Tags = []string{"gone"}; return nil })
	must(t, err)
	deleted, err := db.Keyed.ByTags().Eq("gone").Delete()
	must(t, err)
	if changed != 2 || deleted != 2 {
		t.Fatalf("changed %d rows and deleted %d, want 2 and 2", changed, deleted)
	}
}

// add is the command of the Raft nodes, which applied 1 to rowCount and took a snapshot half way.
func add(tx *DBTx, n int) (int, error) {
	_, first := tx.Keyed.Insert(keyed(n))
	_, second := tx.Valued.Insert(valued(n))
	return n, errors.Join(first, second)
}
