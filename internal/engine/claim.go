package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A claim asks other writers to leave a row alone for a while, so that a slow Modify gets through beside
// quick ones. It is no lock: it lapses by itself, so the callback that it covers may write to the row, or
// wait for someone who does, and nothing hangs.
type claim struct {
	key      string
	lapses   time.Time
	released chan struct{}
}

func (c *claim) lapsed() bool { return !time.Now().Before(c.lapses) }

func (c *claim) wait(ctx context.Context) {
	timer := time.NewTimer(time.Until(c.lapses))
	defer timer.Stop()
	select {
	case <-c.released:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// claims has those of one table, by primary key.
type claims struct {
	count atomic.Int32
	mu    sync.Mutex
	byKey map[string]*claim
}

// take waits for the claims that others have on a row, and makes its own.
func (cs *claims) take(key string, length time.Duration) *claim {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for other := cs.byKey[key]; other != nil && !other.lapsed(); other = cs.byKey[key] {
		cs.mu.Unlock()
		other.wait(context.Background())
		cs.mu.Lock()
	}
	if cs.byKey == nil {
		cs.byKey = map[string]*claim{}
	}
	c := &claim{strings.Clone(key), time.Now().Add(length), make(chan struct{})}
	cs.byKey[c.key] = c
	cs.count.Add(1)
	return c
}

func (cs *claims) release(c *claim) {
	if c == nil {
		return
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.byKey[c.key] == c {
		delete(cs.byKey, c.key)
	}
	cs.count.Add(-1)
	close(c.released)
}

// yieldTo waits for the claim on a row, unless that is own. It waits for one at most, so that a run of
// claims starves no writer.
func (cs *claims) yieldTo(key string, own *claim) {
	if cs.count.Load() != 0 {
		cs.waitFor(key, own)
	}
}

func (cs *claims) waitFor(key string, own *claim) {
	cs.mu.Lock()
	other := cs.byKey[key]
	cs.mu.Unlock()
	if other != nil && other != own {
		other.wait(context.Background())
	}
}

// yieldToAll is yieldTo for a transaction, which may write any row.
func (cs *claims) yieldToAll(ctx context.Context) {
	if cs.count.Load() == 0 {
		return
	}
	cs.mu.Lock()
	others := slices.Collect(maps.Values(cs.byKey))
	cs.mu.Unlock()
	for _, other := range others {
		other.wait(ctx)
	}
}
