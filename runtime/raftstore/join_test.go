package raftstore_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/worktable/worktable/runtime/raftstore"
)

func wantNoLeader(t *testing.T, w *world, but ...string) {
	t.Helper()
	time.Sleep(20 * election)
	for _, r := range w.replicas() {
		if !slices.Contains(but, r.id()) {
			wantError(t, r.Barrier(bounded(t)), raftstore.ErrNotLeader, "")
		}
	}
}

func TestLostDirectoryMakesNoMajorityForget(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		leader := w.startAll().leader()
		lagging, lost := w.others(leader.id())[0], w.others(leader.id())[1]
		w.isolate(lagging)
		leader.mustPropose(t, deposit{Account: "x", Amount: 1})
		must(t, w.crash(lost))
		w.loseDisk(lost)
		w.isolate(leader.id())
		replaced := w.start(lost)
		wantNoLeader(t, w)

		w.isolate()
		w.converge()
		eventually(t, "the node to vote again", func() bool { return !replaced.Joining() })
		must(t, w.crash(leader.id()))
		if got := w.converge().balance("x"); got != 1 {
			t.Fatalf("the balance is %d", got)
		}
	})
}

func TestLostDirectoryGivesDeposedLeaderNoMajority(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		leader := w.startAll().leader()
		lost, other := w.others(leader.id())[0], w.others(leader.id())[1]
		must(t, w.crash(lost))
		w.loseDisk(lost)
		w.isolate(other) // which may have been elected with the forgotten vote
		w.start(lost)
		if _, err := leader.Propose(bounded(t), deposit{Account: "x"}); err == nil {
			t.Fatal("the empty node has counted towards a majority")
		}
	})
}

func TestMajorityOfLostDirectoriesFoundsNoSecondCluster(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startAll().propose(deposit{Account: "x", Amount: 1})
		survivor := w.converge()
		for _, id := range w.others(survivor.id()) {
			must(t, w.crash(id))
			w.loseDisk(id)
		}
		for _, m := range w.members {
			if m.ID != survivor.id() {
				w.start(m.ID)
			}
		}
		wantNoLeader(t, w)
	})
}

func TestFounderThatLostItsDirectoryRejoins(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.members = w.members[:1]
		w.start("a")
		for _, id := range []string{"b", "c"} {
			w.start(id)
			w.add(member(id))
		}
		w.propose(deposit{Account: "x", Amount: 1})
		must(t, w.crash("a"))
		w.loseDisk("a")
		founder := w.start("a")
		time.Sleep(20 * election)
		if founder.balance("x") != 1 || len(founder.Members()) != 3 {
			t.Fatalf("it has %s, and the members %v", founder.contents(), founder.Members())
		}
	})
}

func TestMajorityFoundsClusterAndTheRestJoins(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.start("a")
		wantNoLeader(t, w)
		w.start("b")
		w.propose(deposit{Account: "x", Amount: 1})
		w.start("c")
		w.converge()
	})
}

func TestDirectoriesWithoutIdentityAgreeOnOne(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		for _, m := range w.members {
			w.bootstrapAsReleased(m.ID)
		}
		w.members = nil
		w.start("a")
		w.start("b")
		w.propose(deposit{Account: "x", Amount: 1})
		late := w.start("c")
		leader := w.converge()
		if got := late.Envelope("").Cluster; !got.Known() || got != leader.Envelope("").Cluster {
			t.Fatalf("the identities are %v and %v", got, leader.Envelope("").Cluster)
		}
	})
}

func TestMistypedAddressReachesNoOtherCluster(t *testing.T) {
	for _, established := range []bool{true, false} {
		simulate(t, func(t *testing.T, w *world) {
			// This cluster takes the node at c's address for its own. That one even has the same ID.
			config, db := w.config("c"), NewBank()
			config.Bootstrap = []raftstore.Member{member("c")}
			if !established {
				config.Bootstrap = append(config.Bootstrap, member("d"))
			}
			stranger, err := raftstore.Open(db, applyDeposit, config)
			must(t, err)
			if established {
				leading(t, stranger, nil)
			}
			before := stranger.Status()
			w.start("a")
			w.start("b")
			for range 2 * w.kept {
				w.propose(deposit{Account: "x", Amount: 1})
			}
			must(t, w.leader().Snapshot(t.Context()))
			time.Sleep(10 * election)
			must(t, errors.Join(stranger.Err(), stranger.Close()))
			if after := stranger.Status(); db.Account.Len() != 0 || after.Term != before.Term {
				t.Fatalf("the stranger went from %+v to %+v", before, after)
			}
		})
	}
}

func TestOneNodeUnderTwoAddressesCountsOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a", "b", "c", "d", "e")
	c.start("a")
	c.start("b")
	c.start("c")
	c.propose(deposit{Account: "x"})
	leader := c.converge()
	others := slices.DeleteFunc(c.replicas(), func(r replica) bool { return r == leader })
	c.kill(others[0].id())
	c.mu.Lock()
	c.sockets[member("d").Address] = c.sockets[member(others[1].id()).Address]
	c.mu.Unlock()
	if _, err := leader.Propose(bounded(t), deposit{Account: "y"}); err == nil {
		t.Fatal("two of five nodes have made a majority")
	}
}
