package persist

import (
	"context"
	"errors"
	"io/fs"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// Verify checks, while writes go on, every file against its checksums, that every stored row is
// well-formed, and every checkpointed index against the rows. It covers undeclared tables too.
func (s *Store) Verify(ctx context.Context) error {
	return s.withSnapshot(ctx, func(ctx context.Context, p *Snapshot) error {
		if err := s.checkManifest(); err != nil {
			return err
		}
		return checker{s.dir, &s.progress, p.manifest, p.logs}.check(ctx, true)
	})
}

func (s *Store) checkManifest() error {
	s.manifestFile.Lock()
	defer s.manifestFile.Unlock()
	_, err := s.dir.ReadManifest()
	if errors.Is(err, fs.ErrNotExist) {
		return errs.Corrupt(s.dir.Join(format.ManifestName), 0, "the file is missing")
	}
	return err
}

// A checker checks the files that a manifest names and the log that follows it.
type checker struct {
	dir      format.Dir
	progress *progressSink
	manifest *format.Manifest
	logs     []wal.File
}

// check checks the checksums and, if deep, what the files hold.
func (c checker) check(ctx context.Context, deep bool) error {
	total, _ := c.manifest.Bytes()
	for _, f := range c.logs {
		total += f.Size
	}
	if deep {
		for _, t := range c.manifest.Tables {
			total += table.LoadUnits(t, nil) * entryWeight
		}
	}
	m := c.progress.start(ctx, "verify", "", total)
	for _, t := range c.manifest.Tables {
		err := table.Reader{Dir: c.dir, Tick: m.tick}.CheckFiles(t)
		if err == nil && deep {
			err = table.Reader{Dir: c.dir, Tick: func(n int64) error { return m.tick(n * entryWeight) }}.CheckIndexes(t)
		}
		if err != nil {
			return err
		}
	}
	for _, f := range c.logs {
		err := wal.ReadFile(c.dir.FS, c.dir.Path, f, interruptible(ctx, table.NewTail(c.dir.Path, c.manifest).Check))
		if err == nil {
			err = m.tick(f.Size)
		}
		if err != nil {
			return err
		}
	}
	return m.finish(nil)
}

// entryWeight is about how many bytes are checksummed in the time that a row or key is checked.
const entryWeight = 256
