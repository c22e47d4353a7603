// Package network carries a node's connections, and ends them all when it stops.
//
// Raft's connections and those for calls share one address. A greeting tells them apart.
package network

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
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
	tls      *tls.Config // nil for connections as they come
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
func New(listener net.Listener, address string, dial Dialer, secured *tls.Config, serve func(net.Conn)) *Layer {
	l := &Layer{listener: listener, address: advertised(address), dial: dial, tls: secured, serve: serve}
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
	c := l.track(accepted, sync.OnceFunc(l.handlers.Done))
	if l.tls != nil {
		c = tls.Server(c, l.tls)
	}
	return &incoming{Conn: c, serve: l.serve}, nil
}

// A connection opens with one of these greetings. Nodes that write format 1 or 2 hang up at the first byte, and so
// does a node that expects TLS, once it has the five bytes of a record's header.
const (
	raftGreeting  = "3RAFT"
	callsGreeting = "3CALL"
)

// greetingTimeout bounds the wait for a peer's handshake and greeting.
const greetingTimeout = 10 * time.Second

var errStranger = errors.New("the peer has another Config.Secret, or is no node of this version of WorkTable")

// An incoming connection is sorted by its first Read, since Accept must not wait for a slow peer.
type incoming struct {
	net.Conn
	serve  func(net.Conn)
	sorted bool
}

func (c *incoming) Read(p []byte) (int, error) {
	if !c.sorted {
		c.sorted = true
		if err := c.sort(); err != nil {
			return 0, err
		}
	}
	return c.Conn.Read(p)
}

// sort returns nil if the connection is Raft's.
func (c *incoming) sort() error {
	greeting := make([]byte, len(raftGreeting))
	err := c.SetDeadline(time.Now().Add(greetingTimeout))
	if err == nil {
		_, err = io.ReadFull(c.Conn, greeting)
	}
	if err == nil {
		err = c.SetDeadline(time.Time{})
	}
	switch {
	case errors.Is(err, io.EOF):
		return io.EOF
	case err != nil:
		return fmt.Errorf("the connection from %v: %w", c.RemoteAddr(), err)
	case string(greeting) == callsGreeting:
		c.serve(c.Conn)
		return io.EOF
	case string(greeting) != raftGreeting:
		return fmt.Errorf("the connection from %v: %w", c.RemoteAddr(), errStranger)
	}
	return nil
}

// Dial opens a connection for Raft, which sets its own deadlines.
func (l *Layer) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	return l.open(string(address), raftGreeting, timeout)
}

// DialCalls opens a connection for calls. The deadline of the timeout is still set on it.
func (l *Layer) DialCalls(address string, timeout time.Duration) (net.Conn, error) {
	return l.open(address, callsGreeting, timeout)
}

func (l *Layer) open(address, greeting string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(l.ctx, timeout)
	defer cancel()
	dialed, err := l.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	c := l.track(dialed, func() {})
	if l.tls != nil {
		c = tls.Client(c, l.tls)
	}
	if err = c.SetDeadline(time.Now().Add(timeout)); err == nil {
		_, err = io.WriteString(c, greeting)
	}
	if err == nil {
		return c, nil
	}
	_ = c.Close() // the first error says more
	if _, unknown := errors.AsType[*tls.CertificateVerificationError](err); unknown {
		err = fmt.Errorf("%s: %w", address, errStranger)
	}
	return nil, err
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
