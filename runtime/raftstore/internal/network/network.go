// Package network carries a node's connections, and ends them all when it stops.
//
// Raft's connections and those for calls share one address. The first byte tells them apart.
package network

import (
	"context"
	"io"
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
	serve    func(net.Conn)
	ctx      context.Context // done once the layer is closed
	cancel   context.CancelFunc

	mu       sync.Mutex // orders accepting against Close
	handlers sync.WaitGroup
}

type advertised string

func (advertised) Network() string  { return "tcp" }
func (a advertised) String() string { return string(a) }

// New returns a layer that peers reach at address. It takes over the listener, and gives serve
// each connection for calls, on a goroutine of its own.
func New(listener net.Listener, address string, dial Dialer, serve func(net.Conn)) *Layer {
	l := &Layer{listener: listener, address: advertised(address), dial: dial, serve: serve}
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
	return &incoming{Conn: l.track(accepted, sync.OnceFunc(l.handlers.Done)), serve: l.serve}, nil
}

// callsByte opens a connection for calls. Raft's open with the type of a request, from 0 to 4.
const callsByte = 'W'

// An incoming connection is sorted by its first Read, since Accept must not wait for a slow peer.
type incoming struct {
	net.Conn
	serve  func(net.Conn)
	sorted bool
}

func (c *incoming) Read(p []byte) (int, error) {
	if c.sorted || len(p) == 0 {
		return c.Conn.Read(p)
	}
	n, err := io.ReadFull(c.Conn, p[:1])
	c.sorted = true
	if n == 0 || p[0] != callsByte {
		return n, err
	}
	c.serve(c.Conn)
	return 0, io.EOF
}

// DialCalls opens a connection for calls.
func (l *Layer) DialCalls(address string, timeout time.Duration) (net.Conn, error) {
	c, err := l.Dial(raft.ServerAddress(address), timeout)
	if err != nil {
		return nil, err
	}
	if err = c.SetDeadline(time.Now().Add(timeout)); err == nil {
		_, err = c.Write([]byte{callsByte})
	}
	if err != nil {
		_ = c.Close() // the first error says more
		return nil, err
	}
	return c, nil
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

// Wait follows Close. It returns once every connection that was accepted has been let go.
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
