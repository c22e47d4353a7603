package raftstore_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
	"github.com/worktable/worktable/runtime/raftstore/internal/entry"
)

// This file has the nemesis's faults of an operator's week, and what the operator does when a node stops.

// mend does what the error of a stopped node says. Any other error fails the schedule.
func (n *nemesis) mend(id string, err error) {
	switch {
	case err == nil:
	case n.vouchers && errors.Is(err, wt.ErrSchema) && !n.upgraded[id]:
		n.upgraded[id] = true // the next release has written what this one cannot take
	case n.vouchers && errors.Is(err, wt.ErrSchema) && strings.Contains(err.Error(), "run that release on this node"):
		n.upgraded[id] = false
	case errors.Is(err, raftstore.ErrDrifted) && n.drift.isUnsound(id):
		if n.canLoseDirectory() {
			n.replaceDirectory(id)
		}
	default:
		n.t.Fatalf("node %s: %v", id, err)
	}
}

func (n *nemesis) reopen(id string) {
	if d := n.disk(id); *without == "outcomes" {
		d.set(func() { d.marks, d.syncedMarks = nil, 0 })
	}
	if _, err := n.open(id); err != nil {
		n.mend(id, err)
		n.start(id)
	}
}

// withoutPrograms makes entries look as those of format 2 do, which takes out the check of their outcomes.
func withoutPrograms(entries []*raft.Log) (stripped []*raft.Log) {
	for _, log := range entries {
		log = new(*log)
		if note, err := entry.ReadNote(log.Extensions); err == nil {
			note.Build, note.Rules = 0, 0
			log.Extensions = note.Bytes()
		}
		stripped = append(stripped, log)
	}
	return stripped
}

// upgrade moves one node to the next release, after a clean stop or a crash.
func (n *nemesis) upgrade() {
	id := n.anyNode()
	if n.upgraded[id] {
		return
	}
	if n.chance(0.5) {
		n.mend(id, n.stop(id))
	} else {
		n.disk(id).mend()
		if err := n.remove(id).Close(); !errors.Is(err, errDisk) {
			n.mend(id, err)
		}
	}
	n.upgraded[id] = true
	n.reopen(id)
}

// canLoseDirectory reports whether the cluster has got over the last loss.
func (n *nemesis) canLoseDirectory() bool {
	return !slices.ContainsFunc(n.replicas(), func(r replica) bool { return r.Joining() || r.Status().Applied == 0 })
}

func (n *nemesis) replaceDirectory(id string) {
	n.loseDisk(id)
	n.drift.forget(id)
	if *without == "joining" {
		n.bootstrapAsReleased(id)
	}
}

// loseDirectory restarts a node on an empty directory, with its usual Bootstrap. Half of the time, a
// follower has fallen behind just before, and the leader is cut off just after.
func (n *nemesis) loseDirectory() {
	leader, id := n.presumedLeader().id(), n.anyNode()
	worst := n.chance(0.5)
	if worst {
		id = n.others(leader)[0]
		n.add(n.cut("", n.others(leader)[1]))
		time.Sleep(election)
	}
	if !n.canLoseDirectory() {
		return
	}
	n.mend(id, n.stop(id))
	n.replaceDirectory(id)
	if worst {
		n.calm()
		n.add(n.cut(leader, ""), n.cut("", leader))
	}
	n.start(id)
	time.Sleep(n.upTo(4 * election))
}

// oddAccount is the one on which a node drifts.
const oddAccount = "odd"

// drifters is the one node whose function goes wrong, and those that have had its rows.
type drifters struct {
	mu      sync.Mutex
	begun   bool
	faulty  string
	unsound []string
}

func (d *drifters) apply(id string, tx *BankTx, command deposit) (Posting, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if id == d.faulty && command.Account == oddAccount && command.Amount == 1 {
		command.Memo = "drifted"
	}
	if account, _ := tx.Account.Get(oddAccount); (account.Memo != "" || command.Memo != "") && !slices.Contains(d.unsound, id) {
		d.unsound = append(d.unsound, id)
	}
	return applyDeposit(tx, command)
}

func (d *drifters) begin(id string) (first bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if first = !d.begun; first {
		d.begun, d.faulty = true, id
	}
	return first
}

func (d *drifters) isUnsound(id string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Contains(d.unsound, id)
}

func (d *drifters) forget(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unsound = slices.DeleteFunc(d.unsound, func(other string) bool { return other == id })
	if d.faulty == id {
		d.faulty = ""
	}
}

// driftLeader has the leader write another row than the others, once in a schedule, while a follower is cut off.
func (n *nemesis) driftLeader() {
	leader := n.presumedLeader()
	if !n.drift.begin(leader.id()) {
		return
	}
	n.calm()
	behind := n.others(leader.id())[n.random.IntN(2)]
	n.add(n.cut(behind, ""), n.cut("", behind))
	n.meanwhile(func(ctx context.Context) error {
		_, err := leader.Propose(ctx, deposit{Account: oddAccount, Amount: 1})
		return err
	})
	time.Sleep(n.upTo(16 * election))
}

// settleDrift overwrites the row, since no majority may be left to say who was right, and lets the last verdicts fall.
func (n *nemesis) settleDrift() {
	if !n.drift.begun {
		return
	}
	n.propose(deposit{Account: oddAccount})
	for range 3 {
		time.Sleep(3 * election)
		n.restartStopped()
	}
}
