package fieldtest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/runtime/raftstore"
)

func TestSalvageKeepsEveryField(t *testing.T) {
	from, to := t.TempDir(), filepath.Join(t.TempDir(), "salvaged")
	db, err := OpenDB(from)
	must(t, err)
	nested := random[Nested](5)
	nested.ID = 1
	must(t, errorOf(db.Nested.Insert(nested)))
	must(t, db.Checkpoint(t.Context()))
	must(t, errorOf(db.Event.Insert(fullEvent())))
	must(t, db.Close())

	must(t, errorOf(persist.Salvage(t.Context(), from, to, persist.Options{})))
	db, err = OpenDB(to)
	must(t, err)
	got, _ := db.Nested.Get(1)
	wantAlike(t, got, nested)
	wantEqual(t, db.Event.All().Collect(), []Event{fullEvent()})
	must(t, db.Close())
}

// snapshotAfter starts a cluster of one in dir, lets it apply a command, takes a snapshot and stops.
func snapshotAfter[Tx any](t *testing.T, dir string, db raftstore.Database[Tx], apply func(*Tx) error) {
	t.Helper()
	node, err := raftstore.Open(db, func(tx *Tx, _ int) (int, error) { return 0, apply(tx) },
		raftstore.Config{ID: "a", Dir: dir, Address: "127.0.0.1:0", ElectionTimeout: 200 * time.Millisecond, Bootstrap: []raftstore.Member{{ID: "a"}}})
	must(t, err)
	must(t, errorOf(node.WaitLeader(t.Context())))
	must(t, errorOf(node.Propose(t.Context(), 0)))
	must(t, node.Snapshot(t.Context()))
	must(t, node.Close())
}

func TestRaftSnapshotsAreConvertedAndKept(t *testing.T) {
	t.Parallel()
	dir, invoice := frozenCopy(t, "raft"), Invoice{Tags: []string{"a"}, Total: Money{300, "EUR"}, Parent: NullID{7, true}}
	snapshotAfter(t, dir, NewDB(), func(tx *DBTx) error { return errorOf(tx.Event.Insert(fullEvent())) })
	db := NewDB()
	snapshotAfter(t, dir, db, func(*DBTx) error { return nil })
	wantEqual(t, db.Invoice.ByTags().Eq("a").Collect(), []Invoice{invoice})
	wantEqual(t, db.Event.All().Collect(), []Event{fullEvent()})
}

func TestExportedRowsImportAsTheyWere(t *testing.T) {
	plan := planOf(t, &dbNestedDef)
	reader := rowjson.NewReader(plan, rowjson.Options{From: rowjson.FromExport})
	for seed := range *seeds / 10 {
		row := encode(t, &dbNestedDef, random[Nested](seed))
		imported, err := reader.Row(plan.Printer().Line(row))
		must(t, err)
		wantEqual(t, imported, row)
	}
}
