package anystruct

import (
	"errors"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/anystruct/library"
)

func TestRulesReachIntoAnotherPackagesStruct(t *testing.T) {
	schedule := library.Parsed("@daily")
	schedule.Zone, schedule.Err = time.UTC, errors.New("late")
	acrossReopens(t, func(db *DB) { must(t, errorOf(db.Job.Insert(Job{Schedule: &schedule}))) }, func(db *DB) {
		got, _ := db.Job.Get("")
		wantEqual(t, got.Schedule, &library.Schedule{Spec: "@daily", Zone: time.UTC, Err: errors.New("late")})
	})
	wantEqual(t, schedule.Cached(), true)
}

func TestOwnMarshalerThatDropsAFieldFailsTheWrite(t *testing.T) {
	db := NewDB()
	wantError(t, errorOf(db.Job.Insert(Job{Price: Money{100, "EUR"}})), nil, "field Price: the value.currency would read back changed")
	must(t, errorOf(db.Job.Insert(Job{Price: Money{cents: 100}})))
}

func TestNonZeroRefusesEveryKindOfWrite(t *testing.T) {
	db, ownerless := NewDB(), Doc{ID: new(int64(1))}
	must(t, errorOf(db.Doc.Insert(newDoc(1))))
	disown := func(doc *Doc) error { doc.Owner = ""; return nil }
	for _, err := range []error{
		errorOf(db.Doc.Insert(ownerless)), errorOf(db.Doc.Upsert(ownerless)), db.Doc.Update(ownerless),
		errorOf(db.Doc.InsertMany([]Doc{newDoc(2), ownerless})), db.Doc.Modify(1, disown), errorOf(db.Doc.All().Modify(disown)),
		db.Update(func(tx *DBTx) error { return tx.Doc.Update(ownerless) }),
		errorOf(imported(t, `{"ID":1}`)),
	} {
		wantError(t, err, wt.ErrInvalid, "field Owner: ")
	}
	wantEqual(t, db.Doc.ByOwnerTags().Eq("ann").Count(), db.Doc.Len())
	for field, step := range map[string]Step{"Steps.Args": {Args: []string{}, At: time.Now()}, "Steps.At": {Args: []string{""}, At: time.Time{}.Local()}} {
		wantError(t, errorOf(db.Job.Insert(Job{Steps: []Step{step}})), wt.ErrInvalid, field)
	}
	encode(t, ownerless) // as for a row that is older than the clause
}

func TestCheckRefusesAWriteWithItsOwnError(t *testing.T) {
	db := NewDB()
	err := errorOf(db.Job.Insert(Job{Spec: Spec{Name: "root"}}))
	wantError(t, err, wt.ErrInvalid, "table Job")
	wantError(t, err, errReserved, "reserved")
	wantEqual(t, db.Job.Len(), 0)
}
