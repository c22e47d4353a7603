package raftstore_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

func TestFollowerNamesTheLeader(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a", "b", "c").startAll()
	eventually(t, "a follower to name the leader", func() bool {
		leader := c.leader().id()
		follower := c.replicas()[0]
		if follower.id() == leader {
			return false
		}
		_, proposed := follower.Propose(bounded(t), deposit{Account: "x"})
		for _, err := range []error{proposed, follower.Barrier(bounded(t)), follower.RemoveMember(bounded(t), "nobody")} {
			refusal, ok := errors.AsType[*raftstore.NotLeaderError](err)
			if !ok || refusal.Leader != member(leader) {
				return false
			}
			wantError(t, err, raftstore.ErrNotLeader, leader+" at "+leader+":1")
		}
		return true
	})
}

func TestDeposedLeaderServesNoRead(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a", "b", "c").startAll()
	c.start("observer")
	c.add(raftstore.Member{ID: "observer", Address: member("observer").Address, NonVoter: true})
	c.propose(deposit{Account: "x", Amount: 1})
	old := c.converge()
	before := old.balance("x")
	// The non-voter goes on answering it, which must not count as a majority.
	c.partition(old.id(), "observer")
	wantError(t, old.Barrier(bounded(t)), raftstore.ErrNotLeader, "")
	c.propose(deposit{Account: "x", Amount: 1})
	if old.balance("x") != before {
		t.Fatal("the local read is not the old one")
	}
	c.partition()
	c.converge()
}

func TestNewLeaderReadsOnlyOnceItHasCaughtUp(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a", "b", "c")
	c.timeout = time.Second // the one deposit cannot be repeated, so its leader has to last
	gate := make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	defer open()
	c.apply = func(id string, tx *BankTx, d deposit) (Posting, error) {
		if id != d.Memo { // only the first leader is quick
			<-gate
		}
		return applyDeposit(tx, d)
	}
	old, err := c.startAll().onLeader(func(ctx context.Context, r replica) error {
		_, err := r.Propose(ctx, deposit{Account: "x", Amount: 5, Memo: r.id()})
		return err
	})
	must(t, err)
	c.kill(old.id())
	var heir replica
	eventually(t, "an election", func() bool {
		heir = c.replicas()[0]
		return heir.Status().Leader == heir.Status().Self
	})
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if heir.Barrier(brief) == nil {
		t.Fatalf("the barrier let through a balance of %d", heir.balance("x"))
	}
	open()
	if got := c.leader().balance("x"); got != 5 {
		t.Fatalf("the balance is %d", got)
	}
}

func TestSnapshotFromLeaderKeepsHandlesViewsAndWatchers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a", "b", "c").startAll()
	behind := c.start("d")
	c.add(raftstore.Member{ID: "d", Address: member("d").Address, NonVoter: true})
	c.propose(deposit{Account: "still", Amount: 1})
	c.propose(deposit{Account: "moving", Amount: 1})
	c.converge()
	view, before := behind.db.View(), behind.db.Account.All().Collect()
	defer view.Close()
	next, stop := iter.Pull2(behind.db.Account.All().Watch(bounded(t)))
	defer stop()
	for range len(before) + 1 {
		_, err, _ := next()
		must(t, err)
	}

	c.partition("d")
	var erased Posting
	for range 50 {
		erased = c.propose(deposit{Account: "moving", Amount: 1, Then: "erase"})
	}
	reached := c.leader().Status().Applied
	for _, r := range c.replicas() {
		if r != behind {
			must(t, errors.Join(r.WaitApplied(bounded(t), reached), r.Snapshot(bounded(t))))
		}
	}
	c.partition()
	c.converge()

	change, err, _ := next()
	must(t, err)
	if change.Kind != wt.Updated || change.Old != before[0] || change.New.Balance != erased.Balance || !change.Last {
		t.Fatalf("the watcher got %+v, want one change up to %d", change, erased.Balance)
	}
	if got := view.Account.All().Collect(); !slices.Equal(got, before) {
		t.Fatalf("the view went from %v to %v", before, got)
	}
	// No row holds the greatest key that was given, so only the counter can have told the node of it.
	posting := c.propose(deposit{Account: "moving", Amount: 1})
	c.converge()
	if got, _ := behind.db.Posting.Get(posting.ID); got != posting || posting.ID <= erased.ID {
		t.Fatalf("after %+v the leader made %+v, and the restored node %+v", erased, posting, got)
	}
}

func TestMembership(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a").startAll()
	first := c.leader()
	ctx := bounded(t)
	wantError(t, first.AddMember(ctx, member("absent")), nil, "cannot be reached")
	wantError(t, first.AddMember(ctx, raftstore.Member{ID: "b", Address: "b"}), nil, "not a host:port")
	wantError(t, first.RemoveMember(ctx, "absent"), wt.ErrNotFound, "absent")
	for text, err := range map[string]error{
		`is "a", not "b"`:    first.AddMember(ctx, raftstore.Member{ID: "b", Address: member("a").Address}),
		"at least one voter": first.RemoveMember(ctx, "a"),
	} {
		wantError(t, err, nil, text)
		if errors.Is(err, raftstore.ErrUnknownOutcome) {
			t.Fatalf("%v is not a plain refusal", err)
		}
	}

	second, third := c.start("b"), c.start("c")
	c.add(member("b"))
	c.add(member("c"))
	demoted := raftstore.Member{ID: "c", Address: member("c").Address, NonVoter: true}
	c.add(demoted)
	eventually(t, "c to know that it has no vote", func() bool { return third.Status().Self == demoted })
	eventually(t, "b to take over", func() bool {
		return c.leader() == second || first.TransferLeadership(ctx) == nil && c.leader() == second
	})
	if err := c.insist(func(ctx context.Context, r replica) error { return r.RemoveMember(ctx, "b") }); !errors.Is(err, wt.ErrNotFound) {
		must(t, err)
	}
	must(t, second.Err())
	c.kill("b")
	c.propose(deposit{Account: "x", Amount: 1})
	if got := c.converge().Members(); !slices.Equal(got, []raftstore.Member{member("a"), demoted}) {
		t.Fatalf("the members are %v", got)
	}
}

func TestNodeOfAnotherClusterIsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a").startAll()
	config, db := c.config("b"), NewBank()
	config.Bootstrap = []raftstore.Member{{ID: "b"}}
	node, err := raftstore.Open(db, applyDeposit, config)
	stranger := replica{Node: leading(t, node, err), db: db}
	stranger.mustPropose(t, deposit{Account: "own", Amount: 1})
	before := stranger.Status()
	wantError(t, c.leader().AddMember(bounded(t), member("b")), nil, "another cluster's")
	if after := stranger.Status(); after != before || len(c.leader().Members()) != 1 {
		t.Fatalf("the refusal took the node from %+v to %+v, with members %v", before, after, c.leader().Members())
	}
}

func TestRemovedNodeCanReturnWithOrWithoutItsFiles(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a").startAll()
	observer := raftstore.Member{ID: "b", Address: member("b").Address, NonVoter: true}
	c.start("b")
	visit := func() {
		c.add(observer)
		c.propose(deposit{Account: "x", Amount: 1})
		must(t, c.converge().RemoveMember(bounded(t), "b"))
	}
	visit()
	visit()
	c.kill("b")
	must(t, os.RemoveAll(filepath.Join(c.dir, "b")))
	c.start("b")
	visit()
}

// olderDeposit is the command of a release that knew of no memo.
type olderDeposit struct {
	Account string
	Amount  int32
	Token   int
}

func TestNodeStopsRatherThanMisreadCommand(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a").startAll()
	db := NewBank()
	applyOlder := func(tx *BankTx, d olderDeposit) (Posting, error) {
		return applyDeposit(tx, deposit{Account: d.Account, Amount: d.Amount, Token: d.Token})
	}
	older, err := raftstore.Open(db, applyOlder, c.config("b"))
	must(t, err)
	c.add(raftstore.Member{ID: "b", Address: member("b").Address, NonVoter: true})
	c.propose(deposit{Account: "x", Amount: 1})
	c.propose(deposit{Account: "x", Amount: 10, Memo: "new"})
	c.propose(deposit{Account: "x", Amount: 100})
	select {
	case <-older.Done():
	case <-bounded(t).Done():
		t.Error("the node goes on")
	}
	wantError(t, older.Close(), wt.ErrFailed, `unknown field "Memo"`)
	wantError(t, older.Barrier(bounded(t)), wt.ErrSchema, "log entry")
	if account, _ := db.Account.Get("x"); account.Balance != 1 {
		t.Fatalf("the balance is %d", account.Balance)
	}
	_, err = raftstore.Open(NewBank(), applyOlder, c.config("b"))
	wantError(t, err, wt.ErrSchema, `unknown field "Memo"`)

	c.start("b")
	c.converge()
}

func TestNodeStopsRatherThanMisreadSnapshot(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a").startAll()
	for range 40 {
		c.propose(deposit{Account: "x", Amount: 1})
	}
	must(t, c.leader().Snapshot(bounded(t)))
	other, err := raftstore.Open(NewDB(), book, c.config("b"))
	must(t, err)
	c.add(raftstore.Member{ID: "b", Address: member("b").Address, NonVoter: true})
	wantError(t, other.WaitApplied(bounded(t), 1), wt.ErrSchema, "the snapshot has table Account")
	wantError(t, other.Close(), wt.ErrFailed, "node b has stopped")

	c.start("b")
	c.converge()
}
