package raftstore

import (
	"context"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/runtime/raftstore/internal/entry"
)

// prepareTerms does what must come before a leader's first command, each time that this node is elected.
func (n *Node[C, R]) prepareTerms() {
	for n.Err() == nil {
		changed, term := n.leaderChanged.next(), n.raft.CurrentTerm()
		if n.raft.State() == raft.Leader && n.preparedTerm.Load() != term {
			if n.prepareTerm() == nil {
				n.preparedTerm.Store(term)
				n.leaderChanged.fire()
			} else {
				n.sleep(n.config.ElectionTimeout / 10)
			}
			continue
		}
		select {
		case <-changed:
		case <-n.running.Done():
		}
	}
}

func (n *Node[C, R]) prepareTerm() error {
	if !n.disk.State().Cluster.Known() {
		data := entry.SealIdentity(disk.NewCluster(n.config.founders))
		_, err := commit(n.running, n, func() raft.ApplyFuture { return n.raft.Apply(data, 0) })
		return err
	}
	// If only another program can finish its entries, none of this program's may stand behind them. Every
	// leader waits here, so the last command speaks for all.
	for index := n.raft.LastIndex(); index > n.machine.applied.Load(); index-- {
		last, found := n.disk.EntryAt(index)
		if !found {
			break
		}
		if last.Type != raft.LogCommand {
			continue
		}
		if note, err := entry.ReadNote(last.Extensions); err == nil && note.Build == n.machine.program.Build {
			break
		}
		return n.barrierHere(n.running)
	}
	return nil
}

// awaitPrepared fails unless this node leads, and can take commands.
func (n *Node[C, R]) awaitPrepared(ctx context.Context) error {
	prepared := func() bool { return n.preparedTerm.Load() == n.raft.CurrentTerm() }
	if prepared() {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, n.patience())
	defer cancel()
	err := n.waitUntil(bounded, "the entries of earlier leaders", &n.leaderChanged, func() bool { return prepared() || n.raft.State() != raft.Leader })
	switch {
	case err != nil && ctx.Err() == nil && n.Err() == nil:
		return fmt.Errorf("%w that takes commands: it has been elected, but has yet to apply the entries of earlier leaders", &NotLeaderError{})
	case err != nil || prepared():
		return err
	}
	return n.explain(raft.ErrNotLeader)
}

// submit adds an entry to the log, with a note that names this program.
func (n *Node[C, R]) submit(ctx context.Context, data []byte, note entry.Note) (raft.ApplyFuture, error) {
	if err := n.awaitPrepared(ctx); err != nil {
		return nil, err
	}
	note.Build, note.Rules = n.machine.program.Build, n.machine.program.Rules
	log := raft.Log{Data: data, Extensions: note.Bytes()}
	return commit(ctx, n, func() raft.ApplyFuture { return n.raft.ApplyLog(log, 0) })
}
