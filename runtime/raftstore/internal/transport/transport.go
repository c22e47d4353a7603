// Package transport stands between Raft and the wire, and steers it around its known faults.
// docs/internals/raft.md lists them.
package transport

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
)

// Timeout bounds one request, and the silence in the middle of a snapshot.
const Timeout = 10 * time.Second

// A Wire carries Raft's requests, as *raft.NetworkTransport does.
type Wire interface {
	raft.Transport
	raft.WithPreVote
	raft.WithClose
}

// A Transport is a Wire with corrections.
type Transport struct {
	Wire
	log  *disk.Guard
	gate Gate
	raft atomic.Pointer[raft.Raft]

	toRaft     chan raft.RPC
	heartbeats chan raft.RPC // holds one that Raft has yet to see
	committed  atomic.Pointer[raft.AppendEntriesRequest]
	wake       chan struct{} // says that committed has changed
	closed     chan struct{}
	close      func() error

	mu       sync.Mutex
	progress map[raft.ServerID]Progress
	silent   map[raft.ServerID]bool // the last heartbeat to it has failed
}

// New returns a transport that receives nothing until Receive.
func New(wire Wire, log *disk.Guard, gate Gate) *Transport {
	t := &Transport{
		Wire: sealingWire{wire, gate}, log: log, gate: gate,
		toRaft: make(chan raft.RPC), heartbeats: make(chan raft.RPC, 1), wake: make(chan struct{}, 1),
		closed: make(chan struct{}), progress: map[raft.ServerID]Progress{}, silent: map[raft.ServerID]bool{},
	}
	t.close = sync.OnceValue(func() error {
		close(t.closed)
		return wire.Close()
	})
	return t
}

// Close can be called more than once.
func (t *Transport) Close() error { return t.close() }

var errClosed = errors.New("the node has stopped")
