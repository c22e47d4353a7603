package raftstore_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
	"github.com/worktable/worktable/tests/seqs"
)

// A stay writes a room and adds a guest to it.
type stay struct {
	Room, Guest    int
	Start          time.Time
	Cancel, Orphan bool
}

func applyStay(tx *HotelTx, s stay) (uint64, error) {
	if s.Cancel {
		return 0, tx.Room.Delete(s.Room)
	}
	_, err := tx.Guest.Insert(Guest{ID: s.Guest, Room: s.Room})
	if err == nil && !s.Orphan {
		_, err = tx.Room.Upsert(Room{ID: s.Room, Start: s.Start})
	}
	tx.OnCommit(func() { panic("a hook's panic must not stop the node") })
	return tx.Room.Revision(), err
}

type hotels map[string]*Hotel

func (h hotels) open(config raftstore.Config) (*raftstore.Node[stay, uint64], error) {
	h[config.ID] = NewHotel()
	return raftstore.Open(h[config.ID], applyStay, config)
}

func describe(db *Hotel) string {
	return fmt.Sprint(db.Room.Revision(), db.Room.All().Collect(), db.Guest.All().Collect(), seqs.MustCollect(db.Room.History(1)))
}

func TestRevisionsAndHistoryComeThroughSnapshot(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		dbs := hotels{}
		a, b := joinBySnapshot(w, dbs.open, func(i int) stay { return stay{Room: 1 + i%2, Guest: i, Cancel: i == 14} })
		_, err := b.Propose(bounded(t), stay{Room: 1, Guest: 100})
		must(t, err)
		_, err = b.Propose(bounded(t), stay{Room: 9, Guest: 101, Orphan: true})
		wantError(t, err, wt.ErrReference, "")
		time.Sleep(3 * election)
		must(t, errors.Join(a.Err(), b.Err(), dbs["b"].Verify(t.Context())))
		if got, want := describe(dbs["b"]), describe(dbs["a"]); got != want || dbs["b"].Room.Revision() != 17 {
			t.Fatalf("got %s\nwant %s", got, want)
		}
		kept := seqs.MustCollect(dbs["b"].Room.History(1))
		for i, change := range kept { // which describe has found equal on both nodes
			if change.Time.IsZero() || i > 0 && !change.Time.After(kept[i-1].Time) {
				t.Fatalf("revision %d has the time %v", change.Revision, change.Time)
			}
		}
		next := uint64(4)
		for change, err := range dbs["b"].Room.All().WatchFrom(bounded(t), 3) {
			must(t, err)
			if change.Kind == wt.Synced {
				break
			}
			if change.Revision != next {
				t.Fatalf("got revision %d, want %d", change.Revision, next)
			}
			next++
		}
		if next != 18 {
			t.Fatalf("the changes end before %d", next)
		}
	})
}

func TestLeaderProposesExpiry(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.forward = true
		dbs, nodes := hotels{}, map[string]*raftstore.Node[stay, uint64]{}
		for _, m := range w.members {
			node, err := dbs.open(w.config(m.ID))
			must(t, err)
			nodes[m.ID] = node
			t.Cleanup(func() { must(t, node.Close()) })
		}
		for i := 1; i <= 3; i++ {
			_, err := nodes["a"].Propose(bounded(t), stay{Room: i, Guest: i, Start: time.Now().Add(time.Duration(i)*10*election - time.Hour)})
			must(t, err)
		}
		wantRows := func(id string, want int) {
			t.Helper()
			if db := dbs[id]; db.Room.Len() != want || db.Guest.Len() != want {
				t.Fatalf("%s has %s, want %d rows in each table", id, describe(db), want)
			}
		}
		time.Sleep(15 * election)
		first := nodes["a"].Status().Leader.ID
		wantRows(first, 2)

		w.isolate(first)
		time.Sleep(40 * election)
		for id := range nodes {
			if id == first {
				wantRows(id, 2) // by its clock they are due, but it cannot commit
			} else {
				wantRows(id, 0)
			}
		}
		w.isolate()
		must(t, nodes[first].Barrier(bounded(t)))
		before := nodes[first].Status().Applied
		time.Sleep(5 * election)
		if describe(dbs["a"]) != describe(dbs["b"]) || describe(dbs["a"]) != describe(dbs["c"]) || nodes[first].Status().Applied != before {
			t.Fatalf("the nodes hold %s, %s and %s", describe(dbs["a"]), describe(dbs["b"]), describe(dbs["c"]))
		}
	})
}

func TestShorterExpiryDoesNotChangeThePast(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.members = w.members[:1]
		node, err := hotels{}.open(w.config("a"))
		leading(t, node, err)
		propose := func(s stay) {
			_, err := node.Propose(bounded(t), s)
			must(t, err)
			time.Sleep(election)
		}
		propose(stay{Room: 1, Guest: 1, Start: time.Now().Add(-30 * time.Minute)})
		must(t, node.Snapshot(bounded(t)))
		propose(stay{Room: 2, Guest: 2, Start: time.Now().Add(-2 * time.Hour)}) // the log gets an expiry
		propose(stay{Room: 3, Guest: 3})
		w.crashOther("a", node)

		db := NewHostel()
		var present []bool
		later, err := raftstore.Open(db, func(tx *HostelTx, s stay) (int, error) {
			_, found := tx.ShortRoom.Get(1)
			present = append(present, found)
			if _, err := tx.Guest.Insert(Guest{ID: s.Guest, Room: s.Room}); err != nil {
				return 0, err
			}
			return tx.ShortRoom.Upsert(ShortRoom{ID: s.Room, Start: s.Start})
		}, w.config("a"))
		leading(t, later, err)
		time.Sleep(election)
		must(t, later.Close())
		changes := seqs.MustCollect(db.ShortRoom.History(1))
		if got := fmt.Sprint(present, db.ShortRoom.Len(), len(changes), changes[1].Old.Rev); got != "[true true] 1 2 1" {
			t.Fatalf("got %s", got)
		}
	})
}

func TestExpiryFollowsItsTableThroughRename(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.members = w.members[:1]
		node, err := hotels{}.open(w.config("a"))
		leading(t, node, err)
		for _, s := range []stay{{Room: 1, Guest: 1, Start: time.Now().Add(-2 * time.Hour)}, {Room: 2, Guest: 2}} {
			_, err := node.Propose(bounded(t), s)
			must(t, err)
			time.Sleep(election) // the log gets an expiry between the two
		}
		w.crashOther("a", node)

		// A new table has the name. The old expiry is not meant for it, but those from now on are.
		db, config := NewHotel(), w.config("a")
		config.Options = []wt.Option{wt.RenamedTable("Room", "Former"), wt.AllowDrop("Former")}
		var found []int
		later, err := raftstore.Open(db, func(tx *HotelTx, s stay) (int, error) {
			found = append(found, tx.Room.Len())
			return tx.Room.Upsert(Room{ID: s.Room, Start: s.Start})
		}, config)
		leading(t, later, err)
		time.Sleep(election)
		must(t, later.Close())
		if got := fmt.Sprint(found, db.Room.Len()); got != "[0 1] 1" {
			t.Fatalf("got %s", got)
		}
	})
}

func TestReleaseWithTheSameRulesDoesNotWaitForLostLeader(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.members, w.forward = w.members[:1], true
		old, err := hotels{}.open(w.config("a"))
		leading(t, old, err)
		var next *raftstore.Node[stay, int]
		var db *Hostel
		for _, id := range []string{"b", "c"} {
			db = NewHostel()
			node, err := raftstore.Open(db, func(tx *HostelTx, s stay) (int, error) {
				_, err := tx.ShortRoom.Upsert(ShortRoom{ID: s.Room})
				if err != nil {
					return 0, err
				}
				return tx.Guest.Insert(Guest{ID: s.Guest, Room: s.Room})
			}, w.config(id))
			must(t, errors.Join(err, old.AddMember(bounded(t), member(id))))
			t.Cleanup(func() { must(t, node.Close()) })
			next = node
		}
		w.setWeather(func(m message) (time.Duration, bool) { return 0, m.kind == callMessage })
		_, err = old.Propose(bounded(t), stay{Room: 1, Guest: 1})
		must(t, err)
		w.isolate("a")
		must(t, next.Barrier(bounded(t)))
		if db.Guest.Len() != 1 {
			t.Fatalf("there are %d guests", db.Guest.Len())
		}
	})
}
