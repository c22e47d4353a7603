package evolve

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal/errs"
)

// ReplaceRows builds a stored table's next generation from rows, and switches to it with one manifest.
// The caller has the turn, and has emptied the log.
func (p Program) ReplaceRows(ctx context.Context, s *store.Store, name string, rows func(revision uint64, add func(string) error) error) error {
	old, err := p.undeclared(s, name)
	if err != nil {
		return err
	}
	if len(old.Archives) > 0 {
		return fmt.Errorf("%w: table %s has history, so only a commit may change its rows", errors.ErrUnsupported, name)
	}
	next := s.Manifest().Clone()
	t := format.NewTable(old.ID, next.NextGeneration(name), old.Plan)
	t.Renamed, t.Auto, t.Revision = old.Renamed, old.Auto, old.Revision
	if old.Schema.Revision != nil {
		t.Revision++ // a watch that resumes from before must learn that it has missed something
	}
	quiet := s.Progress.Start(ctx, "write", name, 0) // only the source of the rows knows how many there are
	if err := writeRows(s.Writer(quiet), t, func(add func(string) error) error { return rows(old.Revision, add) }); err != nil {
		return err
	}
	m := s.Progress.Start(ctx, "index", name, t.Rows*int64(len(t.Indexes)))
	for number := range t.Indexes {
		if err := s.Writer(m).BuildIndex(t, number); err != nil {
			return err
		}
	}
	// The old generation is about to go, so the new one is read back first.
	if err := m.Finish(s.Reader(quiet).CheckFiles(t)); err != nil {
		return err
	}
	next.Put(t)
	return s.Publish(next)
}

func writeRows(w table.Writer, t *format.Table, rows func(add func(string) error) error) error {
	out := w.NewPageWriter(t)
	defer out.Abandon()
	var link uint32
	err := rows(func(row string) error {
		if err := t.Plan.Validate(row); err != nil {
			return err
		}
		if link == math.MaxUint32 {
			return fmt.Errorf("table %s is %w: it may have %d rows", t.Schema.Name, errs.ErrTooLarge, link)
		}
		if t.Schema.Auto {
			t.Auto = max(t.Auto, t.Plan.AutoValue(row))
		}
		if t.Schema.Revision != nil {
			if found := binary.LittleEndian.Uint64([]byte(row[t.Plan.RevisionOffset(row):][:8])); found <= maxFoundRevision {
				t.Revision = max(t.Revision, found)
			}
		}
		link++
		return out.Add(link-1, row)
	})
	if err != nil {
		return err
	}
	return out.Finish()
}
