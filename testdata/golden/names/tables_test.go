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
