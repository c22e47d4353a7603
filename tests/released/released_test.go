package released

import (
	"bytes"
	"cmp"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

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

func checkRows(t *testing.T, db *DB) {
	t.Helper()
	checkReads(t, db.Keyed)
	view := db.View()
	defer view.Close()
	checkReads(t, view.Keyed)
	for n := 1; n <= rowCount; n++ {
		if got, _ := db.Valued.Get(ValuedKey{"group", n}); !reflect.DeepEqual(got, valued(n)) {
			t.Fatalf("got %+v, want %+v", got, valued(n))
		}
	}
	must(t, db.Verify(t.Context()))
}

func check(t *testing.T, db *DB) {
	t.Helper()
	checkRows(t, db)
	must(t, db.Update(func(tx *DBTx) error { checkReads(t, tx.Keyed); return nil }))
	if _, err := db.Keyed.Insert(keyed(1)); !errors.Is(err, wt.ErrDuplicate) {
		t.Errorf("a second insert gave %v", err)
	}
	if stats := db.Stats(); db.Keyed.Len() != rowCount || !slices.ContainsFunc(stats.Tables, func(s wt.TableStats) bool { return s.Name == "Valued" && s.Rows == rowCount }) {
		t.Errorf("Len is %d, and the statistics are %+v", db.Keyed.Len(), stats)
	}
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
