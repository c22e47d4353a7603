package raftstore_test

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

// deposeWithTail cuts off the leader, a, with at least two of Raft's batches of uncommitted commands.
// The others, which keep that many entries, commit barriers and take snapshots before it returns.
func deposeWithTail(t *testing.T, kept, barriers int) *cluster {
	c := newCluster(t, "a")
	c.timeout, c.kept = time.Second, 0
	old := c.start("a")
	c.kept = kept
	others := []replica{c.start("b"), c.start("c")}
	c.add(member("b"))
	c.add(member("c"))
	c.propose(deposit{Account: "x", Amount: 1})
	c.converge()

	c.partition("a")
	var proposers sync.WaitGroup
	var tail atomic.Int32
	for range 200 {
		proposers.Go(func() {
			if _, err := old.Propose(bounded(t), deposit{Account: "lost", Amount: 1}); errors.Is(err, raftstore.ErrUnknownOutcome) {
				tail.Add(1)
			}
		})
	}
	proposers.Wait()
	if tail.Load() < 128 {
		t.Fatalf("only %d commands got into the log", tail.Load())
	}
	for range barriers {
		c.leader()
	}
	c.propose(deposit{Account: "x", Amount: 1})
	reached := c.leader().Status().Applied
	for _, r := range others {
		must(t, errors.Join(r.WaitApplied(bounded(t), reached), r.Snapshot(bounded(t))))
	}
	c.partition()
	return c
}

func TestDeposedLeaderPassesOnNoUncommittedCommand(t *testing.T) {
	t.Parallel()
	c := deposeWithTail(t, 32, 220)
	c.converge()
	for _, id := range []string{"b", "c"} {
		if err := c.insist(func(ctx context.Context, r replica) error { return r.RemoveMember(ctx, id) }); !errors.Is(err, wt.ErrNotFound) {
			must(t, err)
		}
		c.kill(id)
	}
	var lost atomic.Int32
	c.apply = func(_ string, tx *BankTx, d deposit) (Posting, error) {
		if d.Account == "lost" {
			lost.Add(1)
		}
		return applyDeposit(tx, d)
	}
	c.start("d")
	c.add(member("d"))
	c.converge()
	if lost.Load() != 0 {
		t.Fatalf("%d commands were applied that were never committed", lost.Load())
	}
}

func TestDeposedLeaderCatchesUpWhenItsTailPassesTheSnapshot(t *testing.T) {
	t.Parallel()
	c := deposeWithTail(t, 0, 50)
	c.propose(deposit{Account: "x", Amount: 1})
	c.converge()
}

func TestMemberCannotMoveToNodeOfAnotherCluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a").startAll()
	c.start("b")
	c.add(raftstore.Member{ID: "b", Address: member("b").Address, NonVoter: true})
	c.propose(deposit{Account: "x", Amount: 1})
	c.converge()
	c.kill("b")

	config := c.config("other")
	config.ID, config.Bootstrap = "b", []raftstore.Member{{ID: "b"}}
	stranger, err := raftstore.Open(NewBank(), applyDeposit, config)
	leading(t, stranger, err)
	wantError(t, c.leader().AddMember(bounded(t), raftstore.Member{ID: "b", Address: config.Address, NonVoter: true}), nil, "another cluster's")

	config = c.config("moved")
	config.ID, config.Dir = "b", filepath.Join(c.dir, "b")
	moved, err := raftstore.Open(NewBank(), applyDeposit, config)
	must(t, err)
	defer func() { must(t, moved.Close()) }()
	c.add(raftstore.Member{ID: "b", Address: config.Address, NonVoter: true})
	c.propose(deposit{Account: "x", Amount: 1})
	must(t, moved.WaitApplied(bounded(t), c.leader().Status().Applied))
}
