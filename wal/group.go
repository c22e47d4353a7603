package wal

import (
	"sync"
	"sync/atomic"
)

// A Group lets concurrent writers share a sync. One of the writers that wait does the I/O itself, so
// a lone writer pays for no hand-over to another goroutine. The zero value is ready for use.
//
// Were the first writer woken by a sync to start the next, the rest would miss it, and writers
// would take turns in two halves. So no sync starts until every woken writer has run: by then most
// are back with their next commit. That takes no timer and never idles.
type Group struct {
	mu      sync.Mutex
	wake    *sync.Cond
	syncing bool
	asleep  int
	woken   int // signalled, but not run yet
}

// Await returns once a counter has reached a target. Unless another caller's lead takes it there, Await
// calls this one's, which must do so or fail. Calls of lead never overlap.
func (g *Group) Await(counter *atomic.Uint64, target uint64, lead func() error) error {
	if counter.Load() >= target {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.wake == nil {
		g.wake = sync.NewCond(&g.mu)
	}
	for counter.Load() < target {
		if !g.syncing && g.woken == 0 {
			return g.run(lead)
		}
		g.asleep++
		g.wake.Wait()
		g.woken--
	}
	if !g.syncing && g.woken == 0 && g.asleep > 0 {
		g.asleep--
		g.woken++
		g.wake.Signal()
	}
	return nil
}

func (g *Group) run(lead func() error) error {
	g.syncing = true
	g.mu.Unlock()
	err := lead()
	g.mu.Lock()
	g.syncing = false
	g.asleep, g.woken = 0, g.asleep
	g.wake.Broadcast()
	return err
}
