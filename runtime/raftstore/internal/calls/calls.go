// Package calls carries requests other than Raft's between nodes, many at once on one connection.
//
// The server opens with its node's ID. After that each side sends numbered messages, all in gob.
package calls

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	writeTimeout = 10 * time.Second
	maxRunning   = 1024 // requests of one connection
)

type message[T any] struct {
	Number uint64
	Body   T
}

// A sender lets one goroutine at a time write to a connection.
type sender struct {
	conn    net.Conn
	encoder *gob.Encoder
	lock    chan struct{}
}

func newSender(conn net.Conn) *sender {
	return &sender{conn, gob.NewEncoder(conn), make(chan struct{}, 1)}
}

// send needs the lock, and releases it. A failure closes the connection, which its reader notices.
func (s *sender) send(value any) {
	defer func() { <-s.lock }()
	if s.conn.SetWriteDeadline(time.Now().Add(writeTimeout)) != nil || s.encoder.Encode(value) != nil {
		_ = s.conn.Close() // it is broken already
	}
}

// Serve answers the requests on a connection until it ends, which also ends their context.
func Serve[Request, Reply any](conn net.Conn, id string, answer func(context.Context, Request) Reply) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	out, in := newSender(conn), gob.NewDecoder(conn)
	out.lock <- struct{}{}
	out.send(id)
	running := make(chan struct{}, maxRunning)
	for {
		var request message[Request]
		if in.Decode(&request) != nil {
			return
		}
		running <- struct{}{}
		handlers.Go(func() {
			reply := message[Reply]{request.Number, answer(ctx, request.Body)}
			out.lock <- struct{}{}
			out.send(reply)
			<-running
		})
	}
}

// ErrNotSent means that a request has not left this node. After any other error it may have arrived.
var ErrNotSent = errors.New("the request was not sent")

// A Client calls one node over one connection. Once that has ended, so has the Client.
type Client[Request, Reply any] struct {
	open  context.Context // its cause says why the connection has ended
	end   context.CancelCauseFunc
	ready chan struct{}
	out   *sender // set before ready is closed

	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan Reply
}

// NewClient starts to connect to the node with the given ID. The connection ends with ctx at the latest.
// dial sets a deadline for the server's first word.
func NewClient[Request, Reply any](ctx context.Context, id string, dial func() (net.Conn, error)) *Client[Request, Reply] {
	c := &Client[Request, Reply]{ready: make(chan struct{}), waiting: map[uint64]chan Reply{}}
	c.open, c.end = context.WithCancelCause(ctx)
	go func() { c.end(fmt.Errorf("the connection to %s: %w", id, c.run(id, dial))) }()
	return c
}

func (c *Client[Request, Reply]) run(id string, dial func() (net.Conn, error)) error {
	conn, err := dial()
	if err != nil {
		return err
	}
	context.AfterFunc(c.open, func() { _ = conn.Close() })
	in := gob.NewDecoder(conn)
	var found string
	if err := in.Decode(&found); err != nil {
		return err
	}
	if found != id {
		return fmt.Errorf("the node there is %q, not %q", found, id)
	}
	if err := conn.SetDeadline(time.Time{}); err != nil {
		return err
	}
	c.out = newSender(conn)
	close(c.ready)
	for {
		var reply message[Reply]
		if err := in.Decode(&reply); err != nil {
			return err
		}
		if caller := c.forget(reply.Number); caller != nil {
			caller <- reply.Body
		}
	}
}

func (c *Client[Request, Reply]) expect() (number uint64, reply chan Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last++
	c.waiting[c.last] = make(chan Reply, 1)
	return c.last, c.waiting[c.last]
}

func (c *Client[Request, Reply]) forget(number uint64) chan Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.waiting, number)
	return c.waiting[number]
}

// Call sends a request and waits for the reply.
func (c *Client[Request, Reply]) Call(ctx context.Context, request Request) (none Reply, err error) {
	if err := c.lockSender(ctx); err != nil {
		return none, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	number, replied := c.expect()
	defer c.forget(number)
	go c.out.send(message[Request]{number, request})
	select {
	case reply := <-replied:
		return reply, nil
	case <-ctx.Done():
		return none, ctx.Err()
	case <-c.open.Done():
	}
	if len(replied) > 0 {
		return <-replied, nil
	}
	return none, context.Cause(c.open)
}

func (c *Client[Request, Reply]) lockSender(ctx context.Context) error {
	ready := c.ready
	var lock chan struct{}
	for ctx.Err() == nil && !c.Ended() {
		select {
		case <-ready:
			ready, lock = nil, c.out.lock
		case lock <- struct{}{}:
			return nil
		case <-ctx.Done():
		case <-c.open.Done():
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return context.Cause(c.open)
}

// Ended reports whether the connection has ended or could not be made.
func (c *Client[Request, Reply]) Ended() bool { return c.open.Err() != nil }

// Done is closed once Ended is true.
func (c *Client[Request, Reply]) Done() <-chan struct{} { return c.open.Done() }

// Close ends the connection, and the calls on it.
func (c *Client[Request, Reply]) Close(cause error) { c.end(cause) }
