package archive

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"
	"sync"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// History reads and expires the history of an open store's tables. It is safe for concurrent use.
type History struct {
	store      *store.Store
	log        wal.Chain
	logs       map[uint32]*logIndex // by table ID
	background sync.WaitGroup
}

// Of returns the history of a store whose tables are in their final form.
func Of(s *store.Store) *History {
	m := s.Manifest()
	h := &History{store: s, log: s.Dir.Log(m), logs: map[uint32]*logIndex{}}
	for _, t := range m.Tables {
		h.logs[t.ID] = &logIndex{busy: make(chan struct{}, 1)}
	}
	return h
}

// Changes yields a table's synced commits above a revision, up to the last one when the loop starts.
func (h *History) Changes(ctx context.Context, id uint32, after uint64) iter.Seq2[history.Commit, error] {
	return func(yield func(history.Commit, error) bool) {
		(&reader{History: h, after: after}).run(ctx, id, yield)
	}
}

// RowChanges yields the synced commits that are kept and have a primary key, with only that row's changes.
func (h *History) RowChanges(ctx context.Context, id uint32, key string) iter.Seq2[history.Commit, error] {
	return func(yield func(history.Commit, error) bool) {
		(&reader{History: h, row: &row{key, format.HashKey([]byte(key))}}).run(ctx, id, yield)
	}
}

type row struct {
	key  string
	hash format.KeyHash
}

// A reader goes through a table's history, a block of an archive or a span of the log at a time.
type reader struct {
	*History
	logView
	extractor extractor
	row       *row   // nil for all rows
	after     uint64 // every revision up to this one is dealt with

	archive uint64       // the number of the one that was read last
	block   format.Block // and the last block that was passed in it
}

func (r *reader) run(ctx context.Context, id uint32, yield func(history.Commit, error) bool) {
	var err error
	r.logView, err = r.view(ctx, id)
	r.extractor.table = r.table
	for err == nil && r.after < r.last {
		var commits []history.Commit
		start := r.after
		commits, err = r.step(ctx)
		for _, c := range commits {
			if c.Revision <= start || c.Revision > r.last {
				continue
			}
			if r.row != nil {
				c.Changes = slices.DeleteFunc(c.Changes, r.isAnotherRow)
			}
			if (r.row == nil || len(c.Changes) > 0) && !yield(c, nil) {
				return
			}
		}
	}
	if err != nil {
		yield(history.Commit{}, err)
	}
}

func (r *reader) isAnotherRow(c history.Change) bool { return r.extractor.changedKey(c) != r.row.key }

// filters reports whether filters can be used. Keys that fold case may differ with the Unicode version.
func (r *reader) filters() bool { return r.row != nil && r.table.Unicode == keyplan.UnicodeVersion }

// step moves after on, and returns commits that include all the wanted ones that it has passed.
func (r *reader) step(ctx context.Context) (commits []history.Commit, err error) {
	var read func(context.Context) ([]history.Commit, error)
	err = r.store.WithFiles(ctx, func(m *format.Manifest, _ []wal.File) []store.File {
		var name string
		name, read = r.locate(cmp.Or(tableOf(m, r.table.ID), &format.Table{Revision: r.last}))
		return []store.File{{Name: name}}
	}, func(ctx context.Context) (err error) {
		commits, err = read(ctx)
		return err
	})
	return commits, err
}

// locate finds where the next revision is now, given the table as the current manifest has it.
func (r *reader) locate(t *format.Table) (file string, read func(context.Context) ([]history.Commit, error)) {
	gone := t.Revision // the last revision that is not kept
	if r.table.Schema.History == 0 {
		gone = r.last
	} else if len(t.Archives) > 0 {
		gone = t.Archives[0].First - 1
	}
	switch {
	case r.after < gone:
		return "", func(context.Context) ([]history.Commit, error) { return nil, r.skipTo(gone) }
	case r.after < t.Revision:
		a := t.Archives[sort.Search(len(t.Archives), func(i int) bool { return t.Archives[i].Last > r.after })]
		return a.Name(), func(ctx context.Context) ([]history.Commit, error) { return r.readArchive(ctx, a) }
	}
	s := r.logView.after(r.after)
	return s.file.Name(), func(context.Context) ([]history.Commit, error) { return r.readSpan(s) }
}

// skipTo passes over revisions that are gone, which only the reader of one row may do.
func (r *reader) skipTo(gone uint64) error {
	if r.row == nil {
		return fmt.Errorf("table %s: %w: the changes after revision %d are wanted, and only those after %d are kept",
			r.table.Schema.Name, errs.ErrCompacted, r.after, gone)
	}
	r.after = gone
	return nil
}

// readArchive returns the next block of an archive that may have wanted commits, if there is one.
func (r *reader) readArchive(ctx context.Context, a format.Archive) ([]history.Commit, error) {
	in, err := r.store.Dir.OpenArchive(a)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if r.archive != a.Number {
		r.archive, r.block = a.Number, format.Block{}
	}
	for r.after < a.Last {
		r.block, err = in.After(r.block)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if r.block.Last <= r.after {
			continue
		}
		r.after = r.block.Last
		if r.filters() {
			filter, err := in.Filter(r.block)
			if err != nil {
				return nil, err
			}
			if !filter.MayHave(r.row.hash) {
				continue
			}
		}
		return in.Commits(r.block, r.table.Plan)
	}
	return nil, nil
}

func (r *reader) readSpan(s span) (commits []history.Commit, err error) {
	r.after = s.last
	if r.row != nil && s.filter != nil && !s.filter.MayHave(r.row.hash) {
		return nil, nil
	}
	var changes []history.Change
	_, err = r.log.ReadPart(s.file, s.from, s.file.Size, func(event uint64, records []wal.Record) error {
		c, err := r.extractor.extract(event, records)
		if c.Revision != 0 {
			start := len(changes)
			changes = append(changes, c.Changes...)
			commits = append(commits, history.Commit{Revision: c.Revision, Changes: slices.Clip(changes[start:])})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return commits, nil
}
