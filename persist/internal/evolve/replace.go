package evolve

import (
	"context"
	"fmt"
	"math"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal/errs"
)

// A Replacement gives all the rows of a table, as persist.Store.ReplaceTables describes.
type Replacement struct {
	Table string
	Rows  func(revision uint64, keep func(row string) error, put func(before, after string) error) error
}

// ReplaceTables builds the next generations of stored tables, and switches to them with one manifest.
// The caller holds the job lock, and has emptied the log.
func (p Program) ReplaceTables(ctx context.Context, s *store.Store, tables []Replacement) error {
	next, now := s.Manifest().Clone(), archive.Now(s)
	var t *format.Table
	for _, r := range tables {
		old, err := p.undeclared(s.Manifest(), r.Table)
		if err != nil {
			return err
		}
		t = format.NewTable(old.ID, next.NextGeneration(r.Table), old.Plan.Unnamed())
		if err := r.build(ctx, s, old, t, now); err != nil {
			return err
		}
		next.Put(t)
	}
	if t == nil {
		return nil
	}
	return s.PublishAsCommit(next, t.ID)
}

// build fills t, the generation after old. Its history goes on at the time now.
func (r Replacement) build(ctx context.Context, s *store.Store, old, t *format.Table, now int64) error {
	name := r.Table
	t.Renamed, t.Auto, t.Past = old.Renamed, old.Auto, old.Past
	last := old.Next() - 1
	quiet := s.Progress.Start(ctx, "write", name, 0) // only the source of the rows knows how many there are
	w := &rowWriter{table: t, pages: s.Writer(quiet).NewPageWriter(t)}
	defer w.pages.Abandon()
	if old.Schema.History > 0 && last > 0 {
		t.Unicode = old.Unicode // which the archives' filters were made with
		w.history = archive.ExtendAfter(s, t, now)
	} else if old.Schema.Revision != nil {
		t.Revision = last + 1 // a watch that resumes from before must learn that it has missed something
		t.DropHistory()
	}
	if err := r.Rows(last, w.keep, w.put); err != nil {
		return err
	}
	if err := w.finish(old.Rows); err != nil {
		return err
	}
	t.Plan = old.Plan.Importing(w.puts)
	t.Schema = t.Plan.Table
	m := s.Progress.Start(ctx, "index", name, t.Rows*int64(len(t.Indexes)))
	for number := range t.Indexes {
		if err := s.Writer(m).BuildIndex(t, number); err != nil {
			return err
		}
	}
	// The old generation is about to go, so the new one is read back first.
	return m.Finish(s.Reader(quiet).CheckFiles(t))
}

// A rowWriter fills a table's next generation.
type rowWriter struct {
	table    *format.Table
	pages    *table.PageWriter
	history  *archive.Extension // nil if the changes are not recorded
	link     uint32
	puts     int64
	inserted int64
}

func (w *rowWriter) keep(row string) error {
	t := w.table
	if err := t.Plan.Validate(row); err != nil {
		return err
	}
	if w.link == math.MaxUint32 {
		return fmt.Errorf("table %s is %w: it may have %d rows", t.Schema.Name, errs.ErrTooLarge, w.link)
	}
	if t.Schema.Auto {
		t.Auto = max(t.Auto, t.Plan.AutoValue(row))
	}
	if t.Schema.Revision != nil && w.revisionOf(row) <= maxFoundRevision {
		t.Revision = max(t.Revision, w.revisionOf(row))
	}
	w.link++
	return w.pages.Add(w.link-1, row)
}

func (w *rowWriter) put(before, after string) error {
	if w.puts++; before == "" {
		w.inserted++
	}
	if err := w.keep(after); err != nil || w.history == nil {
		return err
	}
	return w.history.Add(w.revisionOf(after), history.Change{Before: before, After: after})
}

func (w *rowWriter) revisionOf(row string) uint64 {
	return revisionOf(w.table.Plan, row)
}

func (w *rowWriter) finish(storedRows int64) error {
	if err := w.pages.Finish(); err != nil || w.history == nil {
		return err
	}
	if given := int64(w.link) - w.inserted; given != storedRows {
		return fmt.Errorf("table %s has history, so each of its %d rows must be kept or replaced, and %d were", w.table.Schema.Name, storedRows, given)
	}
	return w.history.Finish()
}
