package anystruct

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

type booking struct {
	Owner string
	At    time.Time
}

func book(tx *DBTx, b booking) (bool, error) {
	doc := Doc{ID: new(int64(tx.Doc.Len())), Owner: b.Owner, At: b.At.AddDate(0, 6, 0), Zone: b.At.Location(), Attrs: map[string]any{"at": b.At, "n": 1}}
	if _, err := tx.Doc.Insert(doc); err != nil {
		return false, err
	}
	return true, errorOf(tx.Task.Insert(newTask(b.Owner)))
}

func TestReplicaKeepsZonesAnyAndKeysInMessages(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	config := raftstore.Config{
		ID: "a", Dir: t.TempDir(), Address: "127.0.0.1:0", Bootstrap: []raftstore.Member{{ID: "a"}},
		ElectionTimeout: 50 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	}
	winter := time.Date(2026, 1, 15, 12, 0, 0, 0, zone(t, "Europe/Berlin"))
	for round := range 2 { // as applied, and from a snapshot
		db := NewDB()
		node, err := raftstore.Open(db, book, config)
		must(t, err)
		must(t, errors.Join(errorOf(node.WaitLeader(ctx)), node.Barrier(ctx)))
		if round == 0 {
			must(t, errorOf(node.Propose(ctx, booking{"ann", winter})))
			wantError(t, errorOf(node.Propose(ctx, booking{"", winter})), wt.ErrInvalid, "field Owner")
		}
		doc, _ := db.Doc.Get(0)
		wantEqual(t, doc.At.String()+" "+doc.Zone.String(), "2026-07-15 12:00:00 +0200 CEST Europe/Berlin")
		wantEqual(t, doc.Attrs, map[string]any{"at": winter, "n": 1})
		wantEqual(t, db.Task.ByLabels().Eq("app").Eq("ann").Count(), 1)
		must(t, node.Close())
	}
}
