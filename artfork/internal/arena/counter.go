package arena

import "sync/atomic"

// A Counter is a count that concurrent writers change without sharing a cache line.
type Counter struct {
	shards [shardCount]struct {
		_ [56]byte
		n atomic.Int64
	}
}

// Add changes the count.
func (c *Counter) Add(delta int) { c.shards[goroutineHash()%shardCount].n.Add(int64(delta)) }

// Sum returns the count. It is exact when no Add is under way, and never negative.
func (c *Counter) Sum() int {
	var sum int64
	for i := range c.shards {
		sum += c.shards[i].n.Load()
	}
	return int(max(0, sum))
}
