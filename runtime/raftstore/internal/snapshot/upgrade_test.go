package snapshot

import (
	"bytes"
	"errors"
	"math/big"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/worktable/worktable/tests/released"
	"github.com/worktable/worktable/wal/errs"
)

// A node that converts an old snapshot must end with the bytes of one that applies the commands.
func TestSnapshotOfFirstReleaseGivesWhatWritesGive(t *testing.T) {
	valued := released.Valued{
		Group: "g", Serial: 1, Note: new("note"), Counts: map[string]int{"a": 1}, Visits: map[time.Time]bool{time.Unix(1e9, 0): true},
		Prefix: netip.MustParsePrefix("10.0.0.0/8"), Big: big.NewInt(-7), Tree: released.Tree{Children: []released.Tree{{Label: "leaf"}}},
	}
	data, err := os.ReadFile("testdata/format1.snapshot") // of that row and one Session
	must(t, err)

	converted, written := NewToday(), NewToday()
	must(t, targetOf(t, converted).restore(data))
	replica := targetOf(t, written).Replica
	must(t, written.Update(func(tx *TodayTx) error {
		return replica.Permit(func() error {
			_, first := tx.Valued.Insert(Valued(valued))
			_, second := tx.Session.Insert(Session{Token: "t", Hits: 2})
			return errors.Join(first, second)
		})
	}))
	must(t, converted.Verify(t.Context()))
	if !bytes.Equal(save(t, converted, 0), save(t, written, 0)) {
		t.Fatalf("got %v and %v", converted.Valued.All().Collect(), converted.Session.All().Collect())
	}
	if converted.Session.ByUpper().Eq("T").Count() != 1 {
		t.Fatal("the method key is missing")
	}
}

// Rows from the snapshot would keep their revisions, where a node that replays the log has zeros.
func TestRevisionGoesOnlyWithItsField(t *testing.T) {
	source := NewRevised()
	_, err := source.RevisedPage.Insert(RevisedPage{Title: "a"})
	must(t, err)
	data := save(t, source, 0)

	dropping := targetOf(t, NewOld())
	dropping.AllowDrop = []string{"Page.Rev"}
	must(t, dropping.restore(data))

	keeping := targetOf(t, NewRevised())
	description := keeping.DB.Tables()[0].Plan().Table // which every database of the program shares
	defer func(path []string) { description.Revision = path }(description.Revision)
	description.Revision = nil
	if err := keeping.restore(data); !errors.Is(err, errs.ErrSchema) {
		t.Fatalf("got %v", err)
	}
}
