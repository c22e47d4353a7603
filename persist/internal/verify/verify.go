// Package verify checks the files of a store.
package verify

import (
	"cmp"
	"context"

	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/progress"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
)

// Store checks all of an open store, while writes go on.
func Store(ctx context.Context, s *store.Store) error {
	return s.WithPin(ctx, func(ctx context.Context, p *store.Pin) error {
		if err := s.CheckManifest(); err != nil {
			return err
		}
		return Files{s.Dir, s.Progress, p.Manifest, p.Logs}.Contents(ctx)
	})
}

// Files is those that a manifest names, and the log that follows it.
type Files struct {
	Dir      format.Dir
	Progress *progress.Sink
	Manifest *format.Manifest
	Logs     []wal.File
}

// Checksums checks every byte against its checksum.
func (c Files) Checksums(ctx context.Context) error { return c.check(ctx, false) }

// Contents also checks that every row is well-formed, and every checkpointed index against the rows.
func (c Files) Contents(ctx context.Context) error { return c.check(ctx, true) }

func (c Files) check(ctx context.Context, deep bool) error {
	total, _ := c.Manifest.Bytes()
	total += c.Manifest.HistoryBytes()
	for _, f := range c.Logs {
		total += f.Size
	}
	if deep {
		for _, t := range c.Manifest.Tables {
			total += table.LoadUnits(t, nil) * entryWeight
		}
	}
	m := c.Progress.Start(ctx, "verify", "", total)
	for _, t := range c.Manifest.Tables {
		err := table.Reader{Dir: c.Dir, Tick: m.Tick}.CheckFiles(t)
		if err == nil && deep {
			err = table.Reader{Dir: c.Dir, Tick: func(n int64) error { return m.Tick(n * entryWeight) }}.CheckIndexes(t)
		}
		for i := 0; err == nil && i < len(t.Archives); i++ {
			err = archive.Check(c.Dir, t, t.Archives[i], m.Tick)
		}
		if err != nil {
			return err
		}
	}
	tail, revisions := table.NewTail(c.Dir.Path, c.Manifest), store.LastCommitsOf(c.Manifest)
	return m.Finish(store.ReadLog(ctx, c.Dir, c.Manifest, c.Logs, func(event uint64, records []wal.Record) error {
		return cmp.Or(tail.Check(event, records), revisions.Visit(event, records))
	}))
}

// entryWeight is about how many bytes are checksummed in the time that a row or key is checked.
const entryWeight = 256
