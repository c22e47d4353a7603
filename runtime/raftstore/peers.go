package raftstore

import (
	"context"
	"errors"
	"net"

	"github.com/worktable/worktable/runtime/raftstore/internal/calls"
	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
)

// A request is what one node asks of another, besides what Raft does.
type request struct {
	Kind requestKind

	Command, Note []byte // proposeRequest: the log entry

	Layout      uint64 // marksRequest: the asker's machine.layout
	After, UpTo uint64 // and the log indexes that it wants
}

type requestKind uint8

const (
	proposeRequest requestKind = iota + 1
	barrierRequest
	marksRequest
)

type reply struct {
	Result result
	Reason string // the text of the error

	Index, Term uint64 // of the entry that was committed; Term is 0 if that is no longer known
	Applied     uint64 // the last command up to Index

	Marks []drift.Mark
}

type result uint8

const (
	succeeded  result = iota + 1
	refused           // it has no effect, and can be sent again
	unreadable        // it has no effect, since the node's program cannot read it
	inDoubt
)

func failure(r result, cause error) reply { return reply{Result: r, Reason: cause.Error()} }

type client = calls.Client[request, reply]

// connect returns at once. The connection lasts until ctx ends.
func (n *Node[C, R]) connect(ctx context.Context, to Member) *client {
	return calls.NewClient[request, reply](ctx, to.ID, func() (net.Conn, error) { return n.network.DialCalls(to.Address, transport.Timeout) })
}

func (n *Node[C, R]) serve(conn net.Conn) {
	select {
	case <-n.started:
		calls.Serve(conn, n.config.ID, n.answer)
	case <-n.running.Done():
	}
}

func (n *Node[C, R]) answer(ctx context.Context, r request) reply {
	switch r.Kind {
	case proposeRequest:
		return n.answerProposal(ctx, r)
	case barrierRequest:
		return n.answerBarrier(ctx)
	case marksRequest:
		return n.answerMarks(r)
	}
	return failure(unreadable, errors.New("the request is of an unknown kind"))
}
