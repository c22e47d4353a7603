package congee

import (
	"sync/atomic"

	"github.com/worktable/worktable/artfork/internal/node"
)

// A reading is a version word and the value that it had. The word is odd while a writer holds the
// node, and only ever rises, also across reuse of the node's memory. So whatever was read from the
// node since the reading is consistent if the reading is still valid.
type reading struct {
	word    *atomic.Uint64
	version uint64
}

// observe waits until the word is unlocked.
func observe(word *atomic.Uint64) reading {
	for attempt := 0; ; attempt++ {
		if version := word.Load(); version&1 == 0 {
			return reading{word, version}
		}
		node.Pause(attempt)
	}
}

func (s reading) valid() bool { return s.word.Load() == s.version }

// lock succeeds if nothing has changed since the reading. It never waits, so there is no deadlock.
func (s reading) lock() bool { return s.word.CompareAndSwap(s.version, s.version+1) }

func (s reading) unlock() { s.word.Store(s.version + 2) }

// lockBoth locks both or neither.
func lockBoth(parent, child reading) bool {
	if !parent.lock() {
		return false
	}
	if !child.lock() {
		parent.unlock()
		return false
	}
	return true
}
