package raftstore_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
)

type messageKind int

const (
	heartbeatMessage messageKind = iota
	appendMessage
	preVoteMessage
	voteMessage
	snapshotMessage
	timeoutNowMessage
	callMessage
	messageKinds
)

// A message is a request or a reply on its way.
type message struct {
	from, to string
	kind     messageKind
	reply    bool
	command  any // of a request of Raft's
}

var errLost = errors.New("no answer came")

// A simWire is one run of a node on the simulated network. Each of Raft's messages travels by itself,
// and still arrives after its sender has given up.
type simWire struct {
	transport.Wire // the real one, which serves the connections for calls
	world          *world
	id             string
	incoming       chan raft.RPC
	onHeartbeat    atomic.Pointer[func(raft.RPC)]
	raftsHandler   atomic.Pointer[func(raft.RPC)] // see withFastPath
	accepted       chan net.Conn
	closed         chan struct{}
	cut            func()
}

func newSimWire(w *world, id string) *simWire {
	s := &simWire{world: w, id: id, incoming: make(chan raft.RPC), accepted: make(chan net.Conn), closed: make(chan struct{})}
	s.cut = sync.OnceFunc(func() { close(s.closed) })
	return s
}

func (s *simWire) isCut() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

func (s *simWire) Consumer() <-chan raft.RPC                 { return s.incoming }
func (s *simWire) SetHeartbeatHandler(handle func(raft.RPC)) { s.onHeartbeat.Store(&handle) }

func idAt(address string) string { return strings.TrimSuffix(address, ":1") }

func exchange[Response any](s *simWire, to raft.ServerAddress, kind messageKind, rpc raft.RPC, response *Response) error {
	if s.isCut() {
		return net.ErrClosed
	}
	answered := make(chan raft.RPCResponse, 1)
	go func() {
		out := message{from: s.id, to: idAt(string(to)), kind: kind, command: rpc.Command}
		if !s.world.travel(out) {
			return
		}
		answer, ok := s.world.wireOf(out.to).receive(kind, rpc)
		if ok && s.world.travel(message{from: out.to, to: s.id, kind: kind, reply: true}) {
			answered <- answer
		}
	}()
	select {
	case answer := <-answered:
		if answer.Error == nil {
			*response = *answer.Response.(*Response)
		}
		return answer.Error
	case <-time.After(s.world.deadline):
		return errLost
	case <-s.closed:
		return net.ErrClosed
	}
}

func (s *simWire) receive(kind messageKind, rpc raft.RPC) (answer raft.RPCResponse, ok bool) {
	if s == nil || s.isCut() {
		return raft.RPCResponse{Error: net.ErrClosed}, true
	}
	answered := make(chan raft.RPCResponse, 1)
	rpc.RespChan = answered
	if handle := cmp.Or(s.raftsHandler.Load(), s.onHeartbeat.Load()); handle != nil && kind == heartbeatMessage {
		(*handle)(rpc)
	} else {
		select {
		case s.incoming <- rpc:
		case <-s.closed:
		}
	}
	select {
	case answer = <-answered:
	case <-s.closed:
	}
	return answer, !s.isCut()
}

func (s *simWire) AppendEntries(_ raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	kind := appendMessage
	if request.Term != 0 && request.PrevLogEntry == 0 && len(request.Entries) == 0 && request.LeaderCommitIndex == 0 {
		kind = heartbeatMessage
	}
	s.world.noteLeader(s.id, request.Term)
	if *without == "outcomes" {
		request.Entries = withoutPrograms(request.Entries)
	}
	return exchange(s, to, kind, raft.RPC{Command: new(*request)}, response)
}

func (s *simWire) RequestPreVote(_ raft.ServerID, to raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return exchange(s, to, preVoteMessage, raft.RPC{Command: request}, response)
}

func (s *simWire) RequestVote(_ raft.ServerID, to raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return exchange(s, to, voteMessage, raft.RPC{Command: request}, response)
}

func (s *simWire) TimeoutNow(_ raft.ServerID, to raft.ServerAddress, request *raft.TimeoutNowRequest, response *raft.TimeoutNowResponse) error {
	return exchange(s, to, timeoutNowMessage, raft.RPC{Command: request}, response)
}

func (s *simWire) InstallSnapshot(_ raft.ServerID, to raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader) error {
	content, err := io.ReadAll(data)
	if err != nil {
		return err
	}
	return exchange(s, to, snapshotMessage, raft.RPC{Command: request, Reader: bytes.NewReader(content)}, response)
}

// simListener is the wire as a net.Listener.
type simListener struct{ *simWire }

func (l simListener) Addr() net.Addr { return new(net.TCPAddr) }
func (l simListener) Close() error   { l.cut(); return nil }

func (l simListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (s *simWire) dial(ctx context.Context, address string) (net.Conn, error) {
	out := message{from: s.id, to: idAt(address), kind: callMessage}
	other := s.world.wireOf(out.to)
	if other == nil || !s.world.travel(out) {
		return nil, errLost
	}
	near, far := net.Pipe()
	select {
	case other.accepted <- simConn{far, other, message{from: out.to, to: s.id, kind: callMessage, reply: true}}:
		return simConn{near, s, out}, nil
	case <-other.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A simConn breaks when it loses a message.
type simConn struct {
	net.Conn
	wire *simWire
	out  message
}

func (c simConn) Write(p []byte) (int, error) {
	if c.wire.isCut() || !c.wire.world.travel(c.out) {
		return 0, errLost
	}
	return c.Conn.Write(p)
}

// withFastPath gives the wire Raft's own handler for heartbeats, which takes out that correction.
type withFastPath struct {
	transport.Wire
	wire *simWire
}

func (f withFastPath) SetHeartbeatHandler(handle func(raft.RPC)) { f.wire.raftsHandler.Store(&handle) }
