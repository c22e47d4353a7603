package released

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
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

func checkReads(t *testing.T, table KeyedReader) {
	t.Helper()
	want := keyed(6)
	found := func(row Keyed, ok bool) {
		t.Helper()
		if !ok || !reflect.DeepEqual(row, want) {
			t.Errorf("got %+v, %v; want %+v", row, ok, want)
		}
	}
	found(table.Get(6))
	found(table.GetByName(want.Name))
	found(table.GetByEmail("USER6@example.com"))
	found(table.GetByNumber(want.Number))
	found(table.GetByScoreFlag(want.Score, true))
	found(table.GetByShortFlag(want.Short, true))
	found(table.GetByDigest(want.Digest))
	found(table.ByEmail().Eq(want.Email).First())

	gives := func(q wt.Query[Keyed], want ...uint64) {
		t.Helper()
		var got []uint64
		for row := range q.Rows() {
			got = append(got, row.ID)
		}
		if !slices.Equal(got, want) || q.Count() != len(want) || len(q.Collect()) != len(want) {
			t.Errorf("got rows %v and a count of %d, want %v", got, q.Count(), want)
		}
	}
	gives(table.All().Desc().Offset(1).Limit(2), 19, 18)
	gives(table.ByID().Gt(3).Le(5), 4, 5)
	gives(table.ByName().Prefix("name2"), 20)
	gives(table.ByNameFlag().Eq("name06").Eq(true), 6)
	gives(table.ByNumber().Between(-3, -2), 3, 2)
	gives(table.ByScoreFlag().Lt(0.5), 1)
	gives(table.ByShortFlag().Ge(19).After(keyed(19)), 20)
	gives(table.ByDigest().Eq(want.Digest), 6)
	gives(table.ByBlob().Prefix([]byte{0, 6}), 6)
	gives(table.ByAt().Eq(want.At), 6)
	gives(table.ByAddr().Eq(want.Addr), 6)
	gives(table.ByTags().Eq("mod0").Where(func(k Keyed) bool { return k.Flag }), 6, 12, 18)
	gives(table.ByParent().Eq(3).OrderBy(func(a, b Keyed) int { return cmp.Compare(a.Number, b.Number) }), 7, 6)
}

func check(t *testing.T, db *DB) {
	t.Helper()
	checkReads(t, db.Keyed)
	view := db.View()
	defer view.Close()
	checkReads(t, view.Keyed)
	must(t, db.Update(func(tx *DBTx) error { checkReads(t, tx.Keyed); return nil }))
	for n := 1; n <= rowCount; n++ {
		if got, _ := db.Valued.Get(ValuedKey{"group", n}); !reflect.DeepEqual(got, valued(n)) {
			t.Fatalf("got %+v, want %+v", got, valued(n))
		}
	}
	if _, err := db.Keyed.Insert(keyed(1)); !errors.Is(err, wt.ErrDuplicate) {
		t.Errorf("a second insert gave %v", err)
	}
	if stats := db.Stats(); db.Keyed.Len() != rowCount || stats.Tables[1].Rows != rowCount {
		t.Errorf("Len is %d, and the statistics are %+v", db.Keyed.Len(), stats)
	}
	must(t, db.Verify(t.Context()))
}

func open(t *testing.T, dir string) *DB {
	t.Helper()
	db, err := OpenDB(dir, wt.WithSyncInterval(time.Second))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func TestInMemory(t *testing.T) {
	db := NewDB()
	fill(t, db)
	check(t, db)

	var kinds []wt.ChangeKind
	for change, err := range db.Session.All().Watch(t.Context()) {
		if errors.Is(err, wt.ErrClosed) {
			break
		}
		must(t, err)
		kinds = append(kinds, change.Kind)
		if change.Kind == wt.Synced {
			_, err := db.Session.Insert(Session{Token: "token"})
			must(t, errors.Join(err, db.Session.Delete("token"), db.Close()))
		}
	}
	if want := []wt.ChangeKind{wt.Synced, wt.Inserted, wt.Deleted}; !slices.Equal(kinds, want) {
		t.Errorf("the watch gave %v, want %v", kinds, want)
	}
}

func TestStoredReopenedAndRestored(t *testing.T) {
	dir, restored := t.TempDir(), t.TempDir()
	db := open(t, dir)
	fill(t, db)
	var backup bytes.Buffer
	must(t, errors.Join(db.Sync(), db.Backup(t.Context(), &backup), db.Compact(t.Context()), db.Close()))
	check(t, open(t, dir))
	must(t, wt.Restore(t.Context(), &backup, restored))
	check(t, open(t, restored))
}

// testdata/format1.backup is what the first release's Backup wrote after fill.
func TestBackupOfTheRelease(t *testing.T) {
	backup, err := os.ReadFile("testdata/format1.backup")
	must(t, err)
	dir := t.TempDir()
	must(t, wt.Restore(t.Context(), bytes.NewReader(backup), dir))
	check(t, open(t, dir))
}
