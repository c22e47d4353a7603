package raftstore_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/runtime/raftstore"
	"github.com/worktable/worktable/tests/keyed"
)

// joinBySnapshot has node a apply commands, and then b join, when only a snapshot can catch it up.
func joinBySnapshot[C, R any](w *world, open func(raftstore.Config) (*raftstore.Node[C, R], error), command func(i int) C) (a, b *raftstore.Node[C, R]) {
	w.members, w.forward = w.members[:1], true
	a, err := open(w.config("a"))
	leading(w.t, a, err)
	for i := range 2 * w.kept {
		_, err := a.Propose(bounded(w.t), command(i))
		must(w.t, err)
	}
	must(w.t, a.Snapshot(bounded(w.t)))
	b, err = open(w.config("b"))
	must(w.t, err)
	w.t.Cleanup(func() { must(w.t, b.Close()) })
	must(w.t, errors.Join(a.AddMember(bounded(w.t), member("b")), b.Barrier(bounded(w.t))))
	return a, b
}

func TestNestedAndMethodKeysReplicate(t *testing.T) {
	deploy := func(tx *keyed.DBTx, n int32) (uint32, error) {
		_, err := tx.Pod.Insert(keyed.Pod{
			Meta: keyed.Meta{Name: fmt.Sprint(n), Labels: map[string]string{"app": "web", "n": fmt.Sprint(n)}},
			Spec: &keyed.Spec{Containers: []keyed.Container{{Image: "nginx", Restarts: n}}},
		})
		id, queued := tx.Job.Insert(keyed.Job{Queued: time.Unix(1e9, 0).In(time.FixedZone("", 3600))})
		return id, errors.Join(err, queued)
	}
	simulate(t, func(t *testing.T, w *world) {
		var db *keyed.DB // the last to be opened
		_, b := joinBySnapshot(w, func(config raftstore.Config) (*raftstore.Node[int32, uint32], error) {
			db = keyed.NewDB()
			return raftstore.Open(db, deploy, config)
		}, func(i int) int32 { return int32(i) })
		id, err := b.Propose(bounded(t), 100)
		time.Sleep(3 * election) // for the nodes to compare their tables
		must(t, errors.Join(err, b.Err(), db.Verify(t.Context())))
		got := fmt.Sprint(db.Pod.ByLabels().Eq("app").Eq("web").Count(), db.Pod.ByRestarts().Ge(15).Count(), db.Job.ByTicket().Eq(fmt.Sprint("J", id)).Count())
		if got != "17 2 1" {
			t.Fatalf("the counts are %s", got)
		}
	})
}

// A node that converts a snapshot takes each row through its Go type, on a machine of its own.
func TestAWrittenRowHasTheBytesThatAConversionGives(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	db := NewPasses()
	tables := engine.Of(db)
	replica, err := tables.Reserve()
	must(t, err)
	must(t, db.Update(func(tx *PassesTx) error {
		return replica.Permit(func() error {
			_, err := tx.Pass.Insert(Pass{ID: 1, Prefs: Prefs{Tags: []string{}}, Until: 1e9})
			return err
		})
	}))
	passZone = berlin
	defer func() { passZone = time.UTC }()
	passes := tables.Live().Handle(0)
	written, _ := passes.GetInteger(0, 1)
	if converted, err := passes.Table().Codec.Recode(written); converted != written || err != nil {
		t.Errorf("written as %q, and converted to %q, %v", written, converted, err)
	}
}
