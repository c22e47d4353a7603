package raftstore_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

// drifting makes the nodes that a deposit's memo names each write another memo.
func drifting(id string, tx *BankTx, d deposit) (Posting, error) {
	if strings.Contains(d.Memo, id) {
		d.Memo = "seen by " + id
	}
	return applyDeposit(tx, d)
}

func TestNodeThatDriftsStops(t *testing.T) {
	// The nodes are numbered, with 0 for the leader.
	for name, test := range map[string]struct{ down, drift, stop []int }{
		"a follower":                {drift: []int{1}, stop: []int{1}},
		"the leader":                {drift: []int{0}, stop: []int{0}},
		"all":                       {drift: []int{0, 1, 2}, stop: []int{1, 2}},
		"one of the two that run":   {down: []int{2}, drift: []int{1}},
		"none, with one not to ask": {down: []int{2}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				w.apply = drifting
				leader := w.startAll().leader()
				ids := append([]string{leader.id()}, w.others(leader.id())...)
				for _, i := range test.down {
					must(t, w.crash(ids[i]))
				}
				odd := deposit{Account: "x"}
				for _, i := range test.drift {
					odd.Memo += ids[i]
				}
				leader.mustPropose(t, deposit{Account: "x"})
				leader.mustPropose(t, odd)
				index := leader.Status().Applied
				leader.mustPropose(t, deposit{Account: "y"})
				leader.mustPropose(t, deposit{Account: "x"})   // makes the tables equal again
				if len(test.down) > 0 || len(test.drift) > 1 { // with no majority, only a lasting difference counts
					leader.mustPropose(t, odd)
				}
				time.Sleep(30 * election)
				for _, r := range w.replicas() {
					if !slices.Contains(test.stop, slices.Index(ids, r.id())) {
						must(t, r.Err())
						continue
					}
					wantError(t, r.Err(), wt.ErrFailed, "")
					wantError(t, r.Err(), raftstore.ErrDrifted, fmt.Sprintf("after log entry %d ", index))
					if outvoted := len(test.down) == 0 && len(test.drift) == 1; outvoted == strings.Contains(r.Err().Error(), "no majority") {
						t.Errorf("the error misleads about who is right: %v", r.Err())
					}
				}
			})
		})
	}
}

func TestLeaderThatDriftsWhileFollowerLagsStopsNoSoundNode(t *testing.T) {
	for _, copied := range []bool{false, true} {
		simulate(t, func(t *testing.T, w *world) {
			w.apply = drifting
			leader := w.startAll().leader()
			ids := w.others(leader.id())
			w.isolate(ids[0])
			leader.mustPropose(t, deposit{Account: "odd", Memo: leader.id()})
			if !copied {
				time.Sleep(3 * election) // the nodes now know that they differ, and keep their logs
			}
			for range 4 * 32 {
				leader.mustPropose(t, deposit{Account: "x", Amount: 1})
				if copied && leader.Snapshot(t.Context()) != nil {
					break
				}
			}
			time.Sleep(30 * election)
			w.isolate()
			time.Sleep(30 * election)
			lagging, _ := w.node(ids[0])
			sound, _ := w.node(ids[1])
			must(t, errors.Join(sound.Err(), lagging.Err()))
			odd, _ := lagging.db.Account.Get("odd")
			if odd.Memo == leader.id() { // it has run the command itself
				wantError(t, leader.Err(), raftstore.ErrDrifted, "")
			} else if !copied {
				t.Fatalf("the lagging node has %+v", odd)
			}
		})
	}
}

func TestFailedNodeEndsWatchesAndWaits(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.apply = drifting
		leader := w.startAll().leader()
		odd, _ := w.node(w.others(leader.id())[0])
		ended := make(chan error, 3)
		watch := func() {
			for _, err := range odd.db.Account.All().Watch(bounded(t)) {
				if err != nil {
					ended <- err
				}
			}
		}
		go watch()
		go func() { ended <- odd.db.Await(bounded(t), func(*BankView) (bool, error) { return false, nil }) }()
		leader.mustPropose(t, deposit{Account: "x", Memo: odd.id()})
		<-odd.Done()
		for change, err := range odd.db.Account.All().Watch(bounded(t)) {
			if err == nil {
				t.Fatalf("a new watch yields %+v", change)
			}
			ended <- err
		}
		for range 3 {
			wantError(t, <-ended, raftstore.ErrDrifted, "")
		}
		must(t, w.crash(leader.id()))
		wantError(t, leader.db.Await(bounded(t), func(*BankView) (bool, error) { return false, nil }), wt.ErrClosed, "the node is")
	})
}

func TestNonVoterThatDriftsStopsUnlessToldNotTo(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.members, w.apply = w.members[:1], drifting
		leader, strict := w.start("a"), w.start("b")
		w.connect = func(config *raftstore.Config) {
			w.connectInMemory(config)
			config.TolerateDrift = true
		}
		tolerant := w.start("c")
		for _, id := range []string{"b", "c"} {
			w.add(raftstore.Member{ID: id, Address: member(id).Address, NonVoter: true})
		}
		w.propose(deposit{Account: "x", Memo: "bc"})
		time.Sleep(5 * election)
		wantError(t, strict.Err(), raftstore.ErrDrifted, "those of a")
		must(t, tolerant.Err())
		must(t, leader.Err())
	})
}

func TestNodesWithOtherStructsAreNotCompared(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.members = w.members[:1]
		w.start("a")
		later, err := raftstore.Open(NewLater(), func(tx *LaterTx, d deposit) (uint64, error) { return tx.journal.Insert(journal{}) }, w.config("b"))
		must(t, err)
		w.add(member("b"))
		w.propose(deposit{Account: "x", Amount: 1})
		time.Sleep(20 * election)
		must(t, later.Close())
	})
}
