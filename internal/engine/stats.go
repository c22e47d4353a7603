package engine

import "github.com/worktable/worktable/artfork"

// TableStats describes a table.
type TableStats struct {
	Rows, Retained, Watchers int
	RowBytes                 int64
	Commits                  uint64 // that have changed its rows since the database was opened
	Indexes                  []artfork.Stats
}

// Stats costs the same at any size. It waits for the old versions that queries have let go of to be dropped.
func (t *Table) Stats() TableStats {
	dropping := &t.contents.Load().dropping
	dropping.Lock()
	t.lockLanes()
	dropping.Unlock()
	stats := TableStats{Retained: t.retainedCount(), Watchers: t.listeners.watchers}
	for i := range t.lanes {
		stats.RowBytes += t.lanes[i].bytes
		stats.Commits += t.lanes[i].commits
	}
	t.unlockLanes()
	stats.Rows = t.shownTotals().rows
	for _, x := range t.contents.Load().indexes {
		stats.Indexes = append(stats.Indexes, x.stats())
	}
	return stats
}
