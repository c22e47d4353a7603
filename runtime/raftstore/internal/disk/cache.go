package disk

import (
	"sync"

	"github.com/hashicorp/raft"
)

const (
	cachedEntries  = 256
	maxCachedEntry = 64 << 10 // bytes
)

// A cachedLog keeps the latest small entries in memory. Raft's own cache keeps those of any size, and
// turns the errors of writes into text.
type cachedLog struct {
	raft.LogStore

	mu      sync.RWMutex
	entries [cachedEntries]*raft.Log
}

func (c *cachedLog) GetLog(index uint64, entry *raft.Log) error {
	c.mu.RLock()
	cached := c.entries[index%cachedEntries]
	c.mu.RUnlock()
	if cached == nil || cached.Index != index {
		return c.LogStore.GetLog(index, entry)
	}
	*entry = *cached
	return nil
}

func (c *cachedLog) StoreLog(entry *raft.Log) error { return c.StoreLogs([]*raft.Log{entry}) }

func (c *cachedLog) StoreLogs(entries []*raft.Log) error {
	if err := c.LogStore.StoreLogs(entries); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range entries {
		slot := &c.entries[entry.Index%cachedEntries]
		*slot = nil
		if len(entry.Data) <= maxCachedEntry {
			*slot = entry
		}
	}
	return nil
}

func (c *cachedLog) DeleteRange(first, last uint64) error {
	c.mu.Lock()
	clear(c.entries[:])
	c.mu.Unlock()
	return c.LogStore.DeleteRange(first, last)
}
