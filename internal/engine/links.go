package engine

import (
	"math"
	"sync"
	"sync/atomic"
)

const (
	maxLinks = math.MaxUint32 // bounds the rows of one table
	noLink   = math.MaxUint32 // is never given, so the directory has no row for it
)

// links hands out row numbers, reusing those of deleted rows so that the directory stays dense.
// A link can be reused at once: readers check the key of the row that they reach.
type links struct {
	next    atomic.Uint64
	strays  atomic.Uint32 // new links that were out of sequence with their keys
	hasFree atomic.Bool
	mu      sync.Mutex
	free    []uint32
	// beforeTx is one more than end was when an open transaction took its first link, and otherwise 0.
	beforeTx atomic.Uint64
}

// reuse returns the link of a deleted row, if there is one.
func (l *links) reuse() (link uint32, ok bool) {
	if !l.hasFree.Load() {
		return 0, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	last := len(l.free) - 1
	if last < 0 {
		return 0, false
	}
	link, l.free = l.free[last], l.free[:last]
	if last == 0 {
		l.hasFree.Store(false)
	}
	return link, true
}

func (l *links) takeNew() (link uint32, ok bool) {
	n := l.next.Add(1) - 1
	return uint32(n), n < maxLinks
}

// give frees one link or more.
func (l *links) give(links ...uint32) {
	l.mu.Lock()
	l.free = append(l.free, links...)
	if len(l.free) == len(links) {
		l.hasFree.Store(true)
	}
	l.mu.Unlock()
}

// end returns a number above every link in use.
func (l *links) end() uint32 { return uint32(min(l.next.Load(), maxLinks)) }

// beginTx comes before a transaction takes a link, and endTx before its rows can be in a snapshot.
func (l *links) beginTx() { l.beforeTx.Store(uint64(l.end()) + 1) }

func (l *links) endTx() { l.beforeTx.Store(0) }

// publishedEnd is end without the links that an open transaction has added. It needs every lane.
func (l *links) publishedEnd() uint32 {
	if before := l.beforeTx.Load(); before != 0 {
		return uint32(before - 1)
	}
	return l.end()
}

// unused returns how many of the links below end have no row.
func (l *links) unused() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.free)
}
