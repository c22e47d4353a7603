// Package capacity holds the size limit of a radix tree's arenas, so that tests outside the trees can lower it.
package capacity

import "sync/atomic"

// Full is the most that an arena's addresses can reach.
const Full = 16 << 30

var lowered atomic.Int64

// Bytes returns the limit for a new arena.
func Bytes() int64 {
	if bytes := lowered.Load(); bytes > 0 {
		return bytes
	}
	return Full
}

// Lower sets the limit of every tree that the process makes until restore is called. A test that
// uses it must not be parallel.
func Lower(bytes int64) (restore func()) {
	before := lowered.Swap(bytes)
	return func() { lowered.Store(before) }
}
