// Package salvage copies what still checks out of a damaged store into a new one.
package salvage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/progress"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/internal/verify"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// A Report says what was copied and what could not be.
type Report struct {
	Damage      []error
	LostCommits bool // the log has gaps
	Tables      []Table
}

// Table is one table's part of a report.
type Table struct {
	Name   string
	Copied int64
	table.Losses
}

// Copy does the work of persist.Salvage, which has the rules.
func Copy(ctx context.Context, from, to format.Dir, sink *progress.Sink) (report *Report, err error) {
	from, root, err := store.Enter(from.FS, from.Path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	lock, err := from.FS.Lock(from.Path, true)
	if errors.Is(err, fs.ErrNotExist) {
		err = store.AbsentError(from.Path)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	s := salvager{from: from, to: to, progress: sink}
	if err := s.readManifest(); err != nil {
		return nil, err
	}
	s.from.Lineage = s.manifest.Lineage
	if err := s.intoEmpty(ctx); err != nil {
		return nil, err
	}
	return &s.report, nil
}

type salvager struct {
	from, to format.Dir
	progress *progress.Sink
	manifest *format.Manifest
	report   Report
}

func (s *salvager) note(damage ...error) { s.report.Damage = append(s.report.Damage, damage...) }

func (s *salvager) readManifest() error {
	path := s.from.Join(format.ManifestName)
	data, err := vfs.ReadFile(s.from.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		if names, _ := s.from.FS.List(s.from.Path); !slices.ContainsFunc(names, store.IsData) {
			return store.AbsentError(s.from.Path)
		}
		err = errs.Corrupt(path, 0, "the file is missing")
	} else if err == nil {
		s.manifest, err = format.DecodeManifest(path, data)
	}
	if !errors.Is(err, errs.ErrCorrupt) {
		return err
	}
	s.manifest = format.MendManifest(data)
	if s.manifest == nil {
		return fmt.Errorf("%w; only the manifest describes the rows, so none can be salvaged: restore a backup", err)
	}
	s.note(fmt.Errorf("%w (one byte, which the checksum gave back)", err))
	return nil
}

// intoEmpty takes the new store's directory, and leaves it as it was if the copy fails.
func (s *salvager) intoEmpty(ctx context.Context) error {
	refuse := func(names []string) error {
		if slices.ContainsFunc(names, func(name string) bool { return name != vfs.LockName }) {
			return fmt.Errorf("cannot salvage into %s, which is not empty: %w", s.to.Path, fs.ErrExist)
		}
		return nil
	}
	return store.Build(s.to, refuse, func(held format.Dir) error {
		s.to = held
		s.to.Lineage = format.NewLineage(1)
		if err := s.copyStore(ctx); err != nil {
			return errors.Join(err, store.Clear(s.to))
		}
		return nil
	})
}

// copyStore writes the manifest last, so that a copy that is cut short never opens.
func (s *salvager) copyStore(ctx context.Context) error {
	revisions := store.LastCommitsOf(s.manifest)
	tail, err := s.readLog(ctx, revisions)
	if err != nil {
		return err
	}
	next := s.manifest.Clone()
	next.Store, next.Origin, next.Log, next.NextFile = rand.Text(), format.Origin{}, store.FirstPosition, 1
	next.Format, next.Lineage, next.LogSalt, next.Ahead = format.Version, s.to.Lineage, wal.NewSalt(), 0
	past := archive.Salvage{Copy: archive.Copy{From: s.from, To: s.to, NextFile: &next.NextFile}, Last: revisions}
	for i, t := range s.manifest.Tables {
		changes := tail.Of(t.ID)
		m := s.progress.Start(ctx, "salvage", t.Schema.Name, table.LoadUnits(t, changes))
		w := table.Writer{Reader: table.Reader{Dir: s.to, Tick: m.Tick}, NextFile: &next.NextFile}
		copied, losses, err := w.Salvage(s.from, t, changes, s.report.LostCommits)
		if m.Finish(err) != nil {
			return err
		}
		whole := !s.report.LostCommits && losses.Lost == 0 && len(losses.SuspectKeys)+len(losses.Displaced) == 0
		if err := past.Table(ctx, t, copied, whole); err != nil {
			return err
		}
		next.Tables[i] = copied
		s.note(losses.Damage...)
		s.report.Tables = append(s.report.Tables, Table{t.Schema.Name, copied.Rows, losses})
	}
	if err := past.Log(ctx, s.from.Log(s.manifest)); err != nil {
		return err
	}
	s.note(past.Damage...)
	if err := (verify.Files{Dir: s.to, Progress: s.progress, Manifest: next}).Checksums(ctx); err != nil {
		return err
	}
	if err := s.to.Log(next).Create(); err != nil {
		return err
	}
	return s.to.WriteManifest(next)
}

func (s *salvager) readLog(ctx context.Context, revisions store.LastCommits) (*table.Tail, error) {
	tail := table.NewTail(s.from.Path, s.manifest)
	var unfit []error
	damage, err := s.from.Log(s.manifest).Salvage(store.Interruptible(ctx, func(event uint64, records []wal.Record) error {
		if err := cmp.Or(tail.Visit(event, records), revisions.Visit(event, records)); err != nil {
			unfit = append(unfit, err)
		}
		return nil
	}))
	s.note(append(damage, unfit...)...)
	s.report.LostCommits = len(damage)+len(unfit) > 0
	return tail, err
}
