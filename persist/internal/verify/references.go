package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/orphans"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// References checks every reference between the stored tables, and names the orphans of each.
func References(ctx context.Context, s *store.Store) error {
	refers := func(x schema.Index) bool { return x.Ref != "" }
	if !slices.ContainsFunc(s.Manifest().Tables, func(t *format.Table) bool { return slices.ContainsFunc(t.Schema.Indexes, refers) }) {
		return nil // and the log need not be read
	}
	return s.WithTail(ctx, func(ctx context.Context, p *store.Pin, tail *table.Tail) error {
		var dangling error
		for _, from := range p.Manifest.Tables {
			for index, x := range from.Schema.Indexes {
				to := p.Manifest.Table(x.Ref)
				if to == nil {
					continue
				}
				err := Reference(ctx, s, tail, from, index, to)
				if err != nil && !errors.Is(err, errs.ErrReference) {
					return err
				}
				dangling = errors.Join(dangling, err)
			}
		}
		return dangling
	})
}

// Unreferenced checks that no row of another table refers to a table.
func Unreferenced(ctx context.Context, s *store.Store, name string) error {
	refers := func(t *format.Table) bool {
		return t.Schema.Name != name && slices.ContainsFunc(t.Schema.Indexes, func(x schema.Index) bool { return x.Ref == name })
	}
	if s.Manifest().Table(name) == nil || !slices.ContainsFunc(s.Manifest().Tables, refers) {
		return nil // and the log need not be read
	}
	return s.WithTail(ctx, func(ctx context.Context, p *store.Pin, tail *table.Tail) error {
		for _, from := range p.Manifest.Tables {
			for index, x := range from.Schema.Indexes {
				if x.Ref != name || !refers(from) {
					continue
				}
				search := orphans.Search{From: from.Plan, Index: index, To: p.Manifest.Table(name).Plan, Has: func(string) bool { return false }}
				m := s.Progress.Start(ctx, "check references", from.Schema.Name, from.Rows)
				err := m.Finish(s.Reader(m).Scan(from, tail.Of(from.ID), func(_ uint32, row string) error {
					search.Check(row)
					return nil
				}))
				if err != nil {
					return err
				}
				if search.Err() != nil {
					return fmt.Errorf("%w: rows of %s refer to %s by %s; drop that table or field first", errs.ErrReference, from.Schema.Name, name, x.Name)
				}
			}
		}
		return nil
	})
}

// Reference checks one index of a table against the table that it refers to, both as the tail leaves them.
// It holds the primary keys of that table in memory.
func Reference(ctx context.Context, s *store.Store, tail *table.Tail, from *format.Table, index int, to *format.Table) error {
	m := s.Progress.Start(ctx, "check references", from.Schema.Name, from.Rows+to.Rows)
	scan := func(t *format.Table, visit func(row string) error) error {
		return s.Reader(m).Scan(t, tail.Of(t.ID), func(_ uint32, row string) error { return visit(row) })
	}
	var key keyplan.Entries
	keys := make(map[string]bool, to.Rows)
	err := scan(to, func(row string) error {
		if err := to.Plan.Indexes[0].Entries(&key, row); err != nil {
			return err
		}
		keys[strings.Clone(key.At(0))] = true
		return nil
	})
	search := orphans.Search{From: from.Plan, Index: index, To: to.Plan, Has: func(key string) bool { return keys[key] }}
	if err == nil {
		err = scan(from, func(row string) error {
			search.Check(row)
			return nil
		})
	}
	if err == nil {
		err = search.Err()
	}
	return m.Finish(err)
}
