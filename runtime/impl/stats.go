package impl

import (
	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
)

// Stats describes the tables, their indexes, the open views and the store.
//
//go:noinline
func (db DB) Stats() (stats wt.Stats) {
	e := engine.Of(db.engineRef)
	for _, t := range e.Tables() {
		table := tableStats(t)
		stats.Tables = append(stats.Tables, table)
		stats.RetainedVersions += table.RetainedVersions
	}
	stats.OpenViews, stats.OldestViewAge = e.OpenViews()
	if e.Store() != nil {
		s := e.Store().Stats()
		stats.LogBytes, stats.CompactionDebt, stats.DiskBytes = s.LogBytes, s.CompactionDebt, s.DiskBytes
		stats.BytesWritten, stats.Checkpoints, stats.Compactions = s.BytesWritten, s.Checkpoints, s.Compactions
		stats.LastEvent, stats.SyncedEvent = s.LastEvent, s.SyncedEvent
	}
	return stats
}

func tableStats(t *engine.Table) wt.TableStats {
	described, s := t.Plan().Table, t.Stats()
	stats := wt.TableStats{
		Name: described.Name, Rows: s.Rows, RowBytes: s.RowBytes, RetainedVersions: s.Retained, Watchers: s.Watchers,
		Commits: s.Commits,
	}
	for i, x := range s.Indexes {
		index := described.Indexes[i]
		stats.Indexes = append(stats.Indexes, wt.IndexStats{
			Name: index.Name, Backend: string(index.Backend), Entries: x.Entries, Bytes: x.Bytes, Nodes: x.Nodes,
		})
	}
	return stats
}
