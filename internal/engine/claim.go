package engine

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A claim asks other writers to leave a row alone for a while, so that a slow Modify gets through beside
// quick ones. It is no lock: it lapses by itself, so the callback that it covers may wait for someone who
// writes the row, and nothing hangs.
type claim struct {
	queue    *claimQueue
	lapses   time.Time
	released chan struct{}
}

func (c *claim) lapsed() bool { return !time.Now().Before(c.lapses) }

// isOver is true of nil too.
func (c *claim) isOver() bool {
	if c == nil {
		return true
	}
	select {
	case <-c.released:
		return true
	default:
		return false
	}
}

func (c *claim) wait(ctx context.Context) {
	if c.isOver() {
		return
	}
	timer := time.NewTimer(time.Until(c.lapses))
	defer timer.Stop()
	select {
	case <-c.released:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// A claimQueue grants the claims on one row in the order in which they were asked for. Only the caller at
// its head waits for the current claim, so the end of a claim wakes one goroutine however many there are.
type claimQueue struct {
	key     string
	head    chan struct{} // full while a caller is at the head
	current atomic.Pointer[claim]
	callers int // that wait for a claim or have one; guarded by claims.mu
}

// claims has the queues of one table, by primary key.
type claims struct {
	queues atomic.Int32
	mu     sync.Mutex
	byKey  map[string]*claimQueue
}

// take waits for the earlier claims on a row, and makes its own.
func (cs *claims) take(key string, length time.Duration) *claim {
	cs.mu.Lock()
	q := cs.byKey[key]
	if q == nil {
		if cs.byKey == nil {
			cs.byKey = map[string]*claimQueue{}
		}
		q = &claimQueue{key: strings.Clone(key), head: make(chan struct{}, 1)}
		cs.byKey[q.key] = q
		cs.queues.Add(1)
	}
	q.callers++
	cs.mu.Unlock()

	q.head <- struct{}{}
	q.current.Load().wait(context.Background())
	c := &claim{q, time.Now().Add(length), make(chan struct{})}
	q.current.Store(c)
	<-q.head
	return c
}

// release is for the claim's own goroutine. It does nothing for nil, or for a second time.
func (cs *claims) release(c *claim) {
	if c.isOver() {
		return
	}
	close(c.released)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c.queue.callers--; c.queue.callers == 0 {
		delete(cs.byKey, c.queue.key)
		cs.queues.Add(-1)
	}
}

// exist reports whether anyone has or wants a claim on some row.
func (cs *claims) exist() bool { return cs.queues.Load() != 0 }

// on returns the last claim on a row, or nil if no one has or wants one.
func (cs *claims) on(key string) *claim {
	if !cs.exist() {
		return nil
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if q := cs.byKey[key]; q != nil {
		return q.current.Load()
	}
	return nil
}

// yieldTo waits for the claim on a row, unless that is own. It waits for one at most, so that a run of
// claims starves no writer.
func (cs *claims) yieldTo(key string, own *claim) {
	if other := cs.on(key); other != nil && other != own {
		other.wait(context.Background())
	}
}

// yieldToAll is yieldTo for a transaction, which may write any row.
func (cs *claims) yieldToAll(ctx context.Context) {
	if !cs.exist() {
		return
	}
	var others []*claim
	cs.mu.Lock()
	for _, q := range cs.byKey {
		others = append(others, q.current.Load())
	}
	cs.mu.Unlock()
	for _, other := range others {
		other.wait(ctx)
	}
}
