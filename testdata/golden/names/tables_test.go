package names

import (
	"reflect"
	"testing"
)

func TestAwkwardNames(t *testing.T) {
	db := NewDB()
	want := Awkward{ID: 1, Id: "i", Type: "t", Range: 2, Len: 3, Row: 4, Ok: 5, größe: 6, 名前: "n", e: e{7: "w"}, d1: &row{{8}}}
	if _, err := db.Awkward.Insert(want); err != nil {
		t.Fatal(err)
	}
	got, _ := db.Awkward.GetByTypeRangeErrLenRowOkT("t", 2, want.Err, 3, 4, 5, time{})
	byId, _ := db.Awkward.GetById("i")
	if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(byId, want) || db.Awkward.By名前().Eq("n").Count() != 1 {
		t.Errorf("got %+v and %+v", got, byId)
	}
	if db.tables.Len() != 0 || db.scope.Len() != 0 || db.Awkward.table() != 1+netip+dbBind {
		t.Error("the tables are mixed up")
	}
}

func TestAddedMethodsGiveWay(t *testing.T) {
	db, committed := NewDB(), 0
	first := db.Await.Revision_() + 1
	err := db.Transact___(t.Context(), func(tx *DBTx) error {
		tx.OnCommit_(func() { committed++ })
		_, err := tx.Await.Insert(Await{ID: 1})
		return err
	}, db.Await)
	if err != nil || committed != 1 || db.Await.Revision() != "mine" {
		t.Fatalf("got %v and %d calls", err, committed)
	}
	err = db.Await_(t.Context(), func(v *DBView) (bool, error) { return v.Await.Revision_() == first, nil })
	if err != nil {
		t.Fatal(err)
	}
	if revision, err := db.Await.UpdateIf(Await{ID: 1, Rev: first}); revision != first+1 || err != nil || db.Await.DeleteIf(1, revision) != nil {
		t.Fatalf("got revision %d, %v", revision, err)
	}
	changes := 0
	for range db.Await.History(1) {
		changes++
	}
	if changes != 3 {
		t.Errorf("the history has %d changes", changes)
	}
}

func TestMethodsOfTransactionsByHandGiveWay(t *testing.T) {
	db := NewDB()
	tx, err := db.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for range tx.Await.Changes_() {
		t.Error("an empty transaction has a change")
	}
	view := db.View()
	defer view.Close()
	view.Fork_().Rollback()
	if err := tx.Commit_(); err != nil || tx.Commit()+view.Fork()+tx.Await.Changes() != "mineminemine" {
		t.Errorf("got %v", err)
	}
}
