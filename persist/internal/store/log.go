package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
)

// OpenLog reads the log's tail into Tail and, unless the store is read-only, readies the log for
// appending. wrote and removed are as in wal.Options, but removed is also told of the tail's records.
func (s *Store) OpenLog(ctx context.Context, wrote func(bytes int64), removed func(table uint32)) (err error) {
	s.Tail = table.NewTail(s.Dir.Path, s.manifest)
	s.LastAtOpen = LastCommitsOf(s.manifest)
	visit := Interruptible(ctx, func(event uint64, records []wal.Record) error {
		for i := range records {
			if records[i].Op == wal.Remove {
				removed(records[i].Table)
			}
		}
		return cmp.Or(s.Tail.Visit(event, records), s.LastAtOpen.Visit(event, records))
	})
	chain := s.Dir.Log(s.manifest)
	chain.Lends = true
	if s.ReadOnly {
		s.logFiles, err = chain.ReadSynced(visit)
		return err
	}
	opts := wal.Options{SyncInterval: s.SyncInterval, Wrote: wrote, Removed: removed, Check: s.checkSynced}
	opts.Failed = func(err error) { s.Logger.Error("commits could not be stored", "dir", s.Dir.Path, "error", err) }
	if s.Log, err = chain.Open(opts, visit); err != nil {
		return err
	}
	s.Callbacks.log.Store(s.Log)
	return s.sizeReserve(s.manifest)
}

// ReadLog visits the commits in the first log files after a manifest. The caller holds the job lock, or has
// pinned the files. Rows are good only during the visit, and a large commit comes in parts.
func ReadLog(ctx context.Context, dir format.Dir, m *format.Manifest, files []wal.File, visit wal.Visit) error {
	chain := dir.Log(m)
	chain.Lends, chain.Splits = true, true
	return chain.ReadFiles(files, Interruptible(ctx, visit))
}

// Interruptible makes a replay end with its context.
func Interruptible(ctx context.Context, visit wal.Visit) wal.Visit {
	return func(event uint64, records []wal.Record) error {
		if event%256 == 0 || len(records) > 1 {
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return visit(event, records)
	}
}

// tailFiles returns the files of the log that the manifest does not cover.
func (s *Store) tailFiles() []wal.File {
	if s.Log == nil {
		return slices.Clone(s.logFiles)
	}
	return s.Log.Files()
}
