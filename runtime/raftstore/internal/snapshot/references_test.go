package snapshot

import (
	"bytes"
	"errors"
	"testing"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// profiles returns a replica of the tables User and Profile, whose rows are one byte. A profile's key refers to ref.
func profiles(t *testing.T, ref string) *Target {
	var plans []*keyplan.Plan
	for _, table := range [][2]string{{"User"}, {"Profile", ref}} {
		description := *engine.Of(NewOld()).Tables()[1].Plan().Table
		description.Name, description.Auto = table[0], false
		description.Indexes = append(description.Indexes[:0:0], description.Indexes[0])
		description.Indexes[0].Ref = table[1]
		plan, err := keyplan.Compile(&description)
		must(t, err)
		plans = append(plans, plan)
	}
	db := engine.New(plans)
	for _, table := range db.Tables() {
		table.Codec = &engine.Codec{Recode: func(row string) (string, error) { return row, nil }}
	}
	replica, err := db.Reserve()
	must(t, err)
	return &Target{DB: db, Replica: replica}
}

func (t *Target) insert(table int, row string) error {
	return t.DB.Update(func(tx engine.Scope) error {
		return t.Replica.Permit(func() error {
			h := tx.Handle(table)
			_, err := h.Put(engine.DraftOf(row), engine.Insert)
			return err
		})
	})
}

// withOrphan returns a snapshot of a profile that has no user.
func withOrphan(t *testing.T, ref string) []byte {
	source := profiles(t, ref)
	source.Replica.SetOldFormat(true)
	must(t, source.insert(1, "a"))
	view := source.DB.View()
	defer view.CloseView()
	var out bytes.Buffer
	must(t, Write(&out, source.DB, view, 0))
	return out.Bytes()
}

func TestOrphansOfAnEarlierReleaseComeThroughItsLogAndItsSnapshot(t *testing.T) {
	empty, behind := profiles(t, "User"), profiles(t, "User")
	must(t, errors.Join(behind.insert(0, "a"), behind.insert(1, "a")))
	for _, target := range []*Target{empty, behind} {
		must(t, target.restore(withOrphan(t, "User")))
		if h := target.DB.Live().Handle(1); h.Len() != 1 || !errors.Is(target.DB.Verify(t.Context()), errs.ErrReference) {
			t.Errorf("got %d rows, want one orphan", h.Len())
		}
		if err := target.insert(1, "b"); !errors.Is(err, errs.ErrReference) {
			t.Errorf("a new orphan: %v", err)
		}
	}
}

func TestReferenceThatASnapshotLacksIsChecked(t *testing.T) {
	if err := profiles(t, "User").restore(withOrphan(t, "")); !errors.Is(err, errs.ErrSchema) || !errors.Is(err, errs.ErrReference) {
		t.Fatalf("got %v", err)
	}
}
