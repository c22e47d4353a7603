package wal

import "sync"

// group lets concurrent writers share a sync. One of the writers that wait does the I/O itself, so
// a lone writer pays for no hand-over to another goroutine.
//
// Were the first writer woken by a sync to start the next, the rest would miss it, and writers
// would take turns in two halves. So no sync starts until every woken writer has run: by then most
// are back with their next commit. That takes no timer and never idles.
type group struct {
	mu      sync.Mutex
	wake    sync.Cond
	syncing bool
	asleep  int
	woken   int // signalled, but not run yet
}

// await returns once event id is durable, or the log is broken.
func (g *group) await(l *Log, id uint64) error {
	if l.synced.Load() >= id {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for l.synced.Load() < id {
		if !g.syncing && g.woken == 0 {
			return g.lead(l)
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

func (g *group) lead(l *Log) error {
	g.syncing = true
	g.mu.Unlock()
	err := l.flush()
	g.mu.Lock()
	g.syncing = false
	g.asleep, g.woken = 0, g.asleep
	g.wake.Broadcast()
	return err
}
