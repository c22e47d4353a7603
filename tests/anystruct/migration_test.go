package anystruct

import (
	"errors"
	"testing"

	wt "github.com/worktable/worktable/runtime"
)

func TestMigrationComputesKeysInAMessageAndIsChecked(t *testing.T) {
	dir := t.TempDir()
	db, err := OpenDB(dir)
	must(t, err)
	must(t, errors.Join(errorOf(db.Task.Insert(newTask("web"))), db.Close()))
	migrating := func(change func(*LaterTask)) (*Later, error) {
		return OpenLater(dir, wt.Migrate(func(_ int, _ wt.Record, row *LaterTask) error { change(row); return nil }))
	}
	wantError(t, errorOf(migrating(func(row *LaterTask) { row.Note = "" })), wt.ErrInvalid, "field Note")
	wantError(t, errorOf(migrating(func(row *LaterTask) { row.Task = nil })), wt.ErrInvalidKey, "nil")
	later, err := migrating(func(row *LaterTask) { row.Ports[0].Number = 443 })
	must(t, err)
	got, _ := later.LaterTask.GetByPortsNumber(443)
	wantEqual(t, got.Runtime, newTask("web").Runtime)
	for change, err := range later.LaterTask.History("web") {
		must(t, err)
		wantEqual(t, change.New.Ports[0].Number, int32(443))
	}
	must(t, errors.Join(later.Verify(t.Context()), later.Close()))
}
