package raftstore_test

import (
	"context"
	"errors"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

func TestForwardedCallsMeanTheSameOnEveryNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a")
	c.forward = true
	leader := c.start("a")
	follower := c.start("b")
	c.add(raftstore.Member{ID: "b", Address: member("b").Address, NonVoter: true})
	if got := follower.mustPropose(t, deposit{Account: "x", Amount: 3, Token: 7}); got != (Posting{1, 7, 3}) || follower.balance("x") != 3 {
		t.Fatalf("got %+v, and then a balance of %d", got, follower.balance("x"))
	}
	for then, want := range map[string]error{"fail": errDeclined, "panic": raftstore.ErrPanicked} {
		if _, err := follower.Propose(bounded(t), deposit{Account: "x", Amount: 1, Then: then}); !errors.Is(err, want) || errors.Is(err, raftstore.ErrUnknownOutcome) {
			t.Errorf("got %v, want a plain %v", err, want)
		}
	}
	leader.mustPropose(t, deposit{Account: "x", Amount: 1})
	must(t, follower.Barrier(bounded(t)))
	if follower.balance("x") != 4 {
		t.Fatalf("after the barrier the balance is %d", follower.balance("x"))
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, errPropose := follower.Propose(ended, deposit{Account: "x", Amount: 1})
	for _, err := range []error{errPropose, follower.Barrier(ended)} {
		if !errors.Is(err, context.Canceled) || errors.Is(err, raftstore.ErrNotLeader) {
			t.Errorf("got %v, want only the context's error", err)
		}
	}
	wantError(t, follower.RemoveMember(bounded(t), "a"), raftstore.ErrNotLeader, "a at a:1")
}

func forwarding(t *testing.T, run func(t *testing.T, w *world, leader, follower replica)) {
	simulate(t, func(t *testing.T, w *world) {
		w.forward = true
		leader, err := w.startAll().replicas()[0].WaitLeader(bounded(t))
		must(t, err)
		first, _ := w.node(leader.ID)
		second, _ := w.node(w.others(leader.ID)[0])
		must(t, second.Barrier(bounded(t)))
		run(t, w, first, second)
	})
}

func TestForwardedCommandDoesNotWaitForNextEntry(t *testing.T) {
	forwarding(t, func(t *testing.T, w *world, _, follower replica) {
		start := time.Now() // of the simulated clock, on which a message takes 1 ms
		follower.mustPropose(t, deposit{Account: "x", Amount: 1})
		if took := time.Since(start); took > 10*time.Millisecond {
			t.Fatalf("it took %v", took)
		}
	})
}

func TestForwardingWaitsThroughElection(t *testing.T) {
	forwarding(t, func(t *testing.T, w *world, leader, follower replica) {
		must(t, w.crash(leader.id()))
		time.Sleep(election / 10)
		follower.mustPropose(t, deposit{Account: "x", Amount: 1})
	})
}

func TestForwardingTellsRefusalFromUnknownOutcome(t *testing.T) {
	forwarding(t, func(t *testing.T, w *world, leader, follower replica) {
		// The command arrives, and nothing comes back.
		w.setWeather(func(m message) (time.Duration, bool) { return 0, m.to == follower.id() })
		_, err := follower.Propose(t.Context(), deposit{Account: "x", Amount: 1})
		wantError(t, err, raftstore.ErrUnknownOutcome, "")

		time.Sleep(4 * election)
		brief, cancel := context.WithTimeout(t.Context(), election)
		defer cancel()
		_, ended := follower.Propose(brief, deposit{Account: "x", Amount: 10})
		_, gaveUp := follower.Propose(t.Context(), deposit{Account: "x", Amount: 10})
		wantError(t, ended, context.DeadlineExceeded, "")
		for _, err := range []error{ended, gaveUp, follower.Barrier(t.Context())} {
			if !errors.Is(err, raftstore.ErrNotLeader) || errors.Is(err, raftstore.ErrUnknownOutcome) {
				t.Errorf("got %v, want a plain refusal", err)
			}
		}
		w.isolate()
		if got := w.converge().balance("x"); got != 1 {
			t.Fatalf("the balance is %d", got)
		}
	})
}

func TestLeaderRefusesForwardedCommandThatItCannotRead(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.members, w.forward = w.members[:1], true
		leader, err := raftstore.Open(NewBank(), func(*BankTx, olderDeposit) (Posting, error) { return Posting{}, nil }, w.config("a"))
		leading(t, leader, err)
		follower := w.start("b")
		must(t, leader.AddMember(bounded(t), member("b")))
		_, err = follower.Propose(bounded(t), deposit{Memo: "new"})
		wantError(t, err, wt.ErrSchema, `unknown field "Memo"`)
		must(t, leader.Err())
	})
}
