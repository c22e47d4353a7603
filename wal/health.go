package wal

import (
	"math/bits"
	"time"
)

// Health describes a log's syncs and failures since it was opened.
type Health struct {
	Syncs    int64 // that made commits durable
	SyncTime time.Duration
	// SyncBuckets counts each sync once, in the first bucket i for which it took less than SyncBound(i).
	// The last bucket has no bound.
	SyncBuckets [20]int64
	Failures    int64 // failed writes and syncs; the tries on a disk that stays full count as one
}

// SyncBound returns the upper bound of one of Health.SyncBuckets: 32 µs, and twice that for each next.
func SyncBound(bucket int) time.Duration { return 32 * time.Microsecond << bucket }

func (h *Health) countSync(took time.Duration) {
	h.Syncs++
	h.SyncTime += took
	h.SyncBuckets[min(bits.Len64(uint64(took/SyncBound(0))), len(h.SyncBuckets)-1)]++
}

// Health does no I/O.
func (l *Log) Health() Health {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.health
}
