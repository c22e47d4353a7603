// Package network carries Raft's connections, and ends them all when a node stops.
package network

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// A Dialer connects to another node's address.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// A Layer is a raft.StreamLayer. Raft's own leaves connections open when it is closed, so that a
// shutdown waits out the deadline of a silent peer.
type Layer struct {
	listener net.Listener
	address  advertised
	dial     Dialer
	ctx      context.Context // done once the layer is closed
	cancel   context.CancelFunc

	mu       sync.Mutex // orders accepting against Close
	handlers sync.WaitGroup
}

type advertised string

func (advertised) Network() string  { return "tcp" }
func (a advertised) String() string { return string(a) }

// New returns a layer that peers reach at address. It takes over the listener.
func New(listener net.Listener, address string, dial Dialer) *Layer {
	l := &Layer{listener: listener, address: advertised(address), dial: dial}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// Addr returns the address that peers use.
func (l *Layer) Addr() net.Addr { return l.address }

// Accept waits for a peer.
func (l *Layer) Accept() (net.Conn, error) {
	accepted, err := l.listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		_ = accepted.Close() // nothing was sent on it
		return nil, net.ErrClosed
	}
	l.handlers.Add(1)
	return l.track(accepted, sync.OnceFunc(l.handlers.Done)), nil
}

// Dial connects to a peer.
func (l *Layer) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(l.ctx, timeout)
	defer cancel()
	dialed, err := l.dial(ctx, string(address))
	if err != nil {
		return nil, err
	}
	return l.track(dialed, func() {}), nil
}

// Close stops listening, and cuts every connection.
func (l *Layer) Close() error {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	return l.listener.Close()
}

// Wait follows Close. It returns once Raft has let go of every connection that it accepted: their
// handlers answer heartbeats themselves, which can write to the log's file.
func (l *Layer) Wait() { l.handlers.Wait() }

type conn struct {
	net.Conn
	untrack func() bool
	closed  func()
}

func (l *Layer) track(c net.Conn, closed func()) net.Conn {
	return &conn{c, context.AfterFunc(l.ctx, func() { _ = c.Close() }), closed}
}

func (c *conn) Close() error {
	defer c.closed()
	c.untrack()
	return c.Conn.Close()
}
