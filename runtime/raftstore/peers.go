package raftstore

import (
	"context"
	"errors"
	"iter"
	"maps"
	"net"
	"sync"
	"time"

	"github.com/worktable/worktable/runtime/raftstore/internal/calls"
	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
)

// A request is what one node asks of another, besides what Raft does.
type request struct {
	Kind requestKind
	From transport.Envelope

	Command, Note []byte        // proposeRequest: the log entry
	After         uint64        // marksRequest: the log index that the marks follow
	Rules         uint64        // and the rules of the program that took the next entry
	Committed     disk.Position // applyRequest
}

type requestKind uint8

const (
	proposeRequest requestKind = iota + 1
	barrierRequest
	marksRequest
	standingRequest
	applyRequest
)

type reply struct {
	Result result
	Reason string // the text of the error

	Index, Term uint64   // of the entry that was committed; Term is 0 if that is no longer known
	Applied     uint64   // the last command up to Index, or else the last that the node has applied
	Refusal     *refusal // the error of the command, on the leader

	Marks     []drift.Mark
	Program   program
	Forgotten bool // the node may have applied the entry after request.After, and kept no mark

	Standing standing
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

// peers is the connections for all requests but forwarded calls.
type peers struct {
	mu      sync.Mutex
	clients map[Member]*client
}

func (n *Node[C, R]) clientFor(m Member) *client {
	p := &n.peers
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.clients, func(_ Member, c *client) bool { return c.Ended() })
	if m.NonVoter = false; p.clients[m] == nil {
		p.clients[m] = n.connect(n.connected, m)
	}
	return p.clients[m]
}

// ask fails unless the request has succeeded.
func (n *Node[C, R]) ask(ctx context.Context, m Member, r request) (reply, error) {
	c := n.clientFor(m)
	r.From = n.envelope(m.ID)
	got, err := c.Call(ctx, r)
	if errors.Is(err, context.DeadlineExceeded) {
		c.Close(err) // a new connection may get through where this one hangs
	}
	if err == nil && got.Result != succeeded {
		err = errors.New(got.Reason)
	}
	return got, err
}

// askAll asks some members at once, and yields the replies of those that succeed in time, as they come.
func (n *Node[C, R]) askAll(ctx context.Context, members []Member, r request) iter.Seq2[Member, reply] {
	return func(yield func(Member, reply) bool) {
		ctx, cancel := context.WithTimeout(ctx, max(time.Second, n.config.ElectionTimeout))
		defer cancel()
		type answer struct {
			from Member
			got  reply
			err  error
		}
		answers := make(chan answer, len(members))
		for _, m := range members {
			go func() {
				got, err := n.ask(ctx, m, r)
				answers <- answer{m, got, err}
			}()
		}
		for range members {
			if a := <-answers; a.err == nil && !yield(a.from, a.got) {
				return
			}
		}
	}
}

func (n *Node[C, R]) serve(conn net.Conn) {
	if n.awaitStart() {
		calls.Serve(conn, n.config.ID, n.answer)
	}
}

func (n *Node[C, R]) answer(ctx context.Context, r request) reply {
	if r.Kind == standingRequest {
		return n.answerStanding(r)
	}
	if err := n.recognize(r.From); err != nil {
		return failure(refused, err)
	}
	switch r.Kind {
	case proposeRequest:
		return n.answerProposal(ctx, r)
	case barrierRequest:
		return n.answerBarrier(ctx)
	case marksRequest:
		return n.answerMarks(r)
	case applyRequest:
		return n.answerApply(ctx, r)
	}
	return failure(unreadable, errors.New("the request is of an unknown kind"))
}
