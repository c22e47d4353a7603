package runtime

import "time"

// Stats describes a database. Its parts are read one after another, not at one instant.
type Stats struct {
	Tables []TableStats

	RetainedVersions int           // old row versions that open views and running queries keep
	OpenViews        int           // views that have not been closed
	OldestViewAge    time.Duration // 0 if there is none

	// The rest is zero for a database in memory.

	LogBytes       int64  // log that no checkpoint covers yet
	CompactionDebt int64  // bytes on disk that a compaction would free
	DiskBytes      int64  // all the store's files
	BytesWritten   int64  // since the store was opened, as are the next two
	Checkpoints    int64  // completed
	Compactions    int64  // completed
	LastEvent      uint64 // the number of the newest logged commit
	SyncedEvent    uint64 // and of the newest one that is on disk
}

// TableStats describes a table.
type TableStats struct {
	Name             string
	Rows             int
	RowBytes         int64 // encoded
	RetainedVersions int
	Watchers         int
	Commits          uint64       // that have changed its rows since the database was opened
	Indexes          []IndexStats // the primary index first
}

// IndexStats describes an index.
type IndexStats struct {
	Name    string
	Backend string
	Entries int
	Bytes   int64          // memory held; an estimate for a B-tree
	Nodes   map[string]int // a radix tree's nodes by kind, such as "node48"
}
