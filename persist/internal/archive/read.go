package archive

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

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
	h.log.Splits = true
	for _, t := range m.Tables {
		h.logs[t.ID] = &logIndex{busy: make(chan struct{}, 1)}
	}
	return h
}

// Changes yields a table's synced commits above a revision, up to the last one when the loop starts.
func (h *History) Changes(ctx context.Context, id uint32, after uint64) iter.Seq2[history.Commit, error] {
	return func(yield func(history.Commit, error) bool) {
		(&reader{History: h, at: format.After(after)}).run(ctx, id, yield)
	}
}

// RowChanges yields the synced commits that are kept and have a primary key, with only that row's changes.
// If some expire while the loop is among them, it ends with ErrCompacted.
func (h *History) RowChanges(ctx context.Context, id uint32, key string) iter.Seq2[history.Commit, error] {
	return func(yield func(history.Commit, error) bool) {
		(&reader{History: h, at: format.After(0), row: &row{key, format.HashKey([]byte(key))}}).run(ctx, id, yield)
	}
}

// KeptChanges yields the synced commits that are kept, and may pass over those up to a time, in Unix nanoseconds.
// If some expire while the loop is among them, it ends with ErrCompacted.
func (h *History) KeptChanges(ctx context.Context, id uint32, time int64) iter.Seq2[history.Commit, error] {
	return func(yield func(history.Commit, error) bool) {
		(&reader{History: h, at: format.After(0), later: &time, anyStart: true}).run(ctx, id, yield)
	}
}

// RevisionAt returns the revision that a table had at a time, in Unix nanoseconds, or math.MaxUint64 if no
// synced commit is later. It gives ErrCompacted unless all later commits are kept, with their times. Of the
// earlier ones it reads at most one block.
func (h *History) RevisionAt(ctx context.Context, id uint32, time int64) (revision uint64, err error) {
	revision = math.MaxUint64
	(&reader{History: h, at: format.After(0), later: &time}).run(ctx, id, func(c history.Commit, failure error) bool {
		if err = failure; c.Time > time {
			revision = c.Previous
		}
		return c.Time <= time
	})
	return revision, err
}

type row struct {
	key  string
	hash format.KeyHash
}

// A reader goes through a table's history, a block of an archive or a span of the log at a time.
type reader struct {
	*History
	logView
	keys     keys
	row      *row            // nil for all rows
	later    *int64          // if not nil, commits up to this time may be passed over
	at       format.Position // every change before it is dealt with
	yielded  bool
	anyStart bool // it may start after that time, if earlier commits are gone

	archive uint64       // the number of the one that was read last
	block   format.Block // and the last block that was passed in it

	found []history.Commit // by the last step
}

func (r *reader) run(ctx context.Context, id uint32, yield func(history.Commit, error) bool) {
	var err error
	r.logView, err = r.view(ctx, id)
	r.keys.table = r.table
	if err == nil && r.later != nil {
		err = r.checkKeptSince(r.table)
	}
	for err == nil && r.at.Before(r.end) {
		r.found = r.found[:0]
		if err = r.step(ctx); err != nil {
			break
		}
		for _, c := range r.found {
			if r.yielded = true; !yield(c, nil) {
				return
			}
		}
	}
	if err != nil {
		yield(history.Commit{}, err)
	}
}

// wanted returns what the loop should get of a commit's part, which follows a position. It reports
// false if that is nothing.
func (r *reader) wanted(c history.Commit, after format.Position) (_ history.Commit, ok bool) {
	if c.Revision < r.at.Revision || c.Revision > r.end.Revision {
		return c, false
	}
	if c.Revision == r.at.Revision {
		seen := r.at.Changes
		if after.Revision == c.Revision {
			seen -= min(seen, after.Changes)
		}
		if uint64(seen) >= uint64(len(c.Changes)) {
			return c, false
		}
		c.Changes = c.Changes[seen:]
	}
	if r.row == nil {
		return c, true
	}
	// The row's changes are copied, so that a caller who keeps them does not keep their neighbours.
	var own []history.Change
	for _, change := range c.Changes {
		if r.keys.changed(change) == r.row.key {
			own = append(own, history.Change{Before: strings.Clone(change.Before), After: strings.Clone(change.After)})
		}
	}
	c.Changes, c.Previous = own, 0 // a block that starts inside a commit does not know Previous
	return c, len(own) > 0
}

func (r *reader) checkKeptSince(t *format.Table) error {
	if r.anyStart && !r.yielded {
		return nil
	}
	if t == nil || t.Since == 0 || *r.later < t.Since {
		return fmt.Errorf("table %s: %w as far back as %v", r.table.Schema.Name, errs.ErrCompacted, time.Unix(0, *r.later).UTC())
	}
	return nil
}

// isEarly reports whether a stretch of history can be passed over, given the time of its last commit.
func (r *reader) isEarly(last int64) bool { return r.later != nil && last <= *r.later }

// filters reports whether filters can be used. Keys that fold case may differ with the Unicode version.
func (r *reader) filters() bool { return r.row != nil && r.table.Unicode == keyplan.UnicodeVersion }

// step moves the reader on, and adds the wanted commits that it has passed to found.
func (r *reader) step(ctx context.Context) error {
	var read func(context.Context) error
	return r.store.WithFiles(ctx, func(m *format.Manifest, _ []wal.File) []store.File {
		var name string
		name, read = r.locate(tableOf(m, r.table.ID))
		return []store.File{{Name: name}}
	}, func(ctx context.Context) error { return read(ctx) })
}

// locate finds where the next change is now, given the table as the current manifest has it.
func (r *reader) locate(t *format.Table) (file string, read func(context.Context) error) {
	var gone uint64 // the last revision that is not kept
	switch {
	case t == nil || r.table.Schema.History == 0:
		gone = r.end.Revision
	case len(t.Archives) > 0:
		gone = t.Archives[0].First - 1
	default:
		gone = t.Revision
	}
	switch {
	case r.at.Before(format.After(gone)):
		return "", func(context.Context) error { return r.skipTo(t, gone) }
	case r.at.Before(format.After(t.Revision)):
		a := t.Archives[sort.Search(len(t.Archives), func(i int) bool { return r.at.Before(format.After(t.Archives[i].Last)) })]
		return a.Name(), func(ctx context.Context) error { return r.readArchive(ctx, a) }
	}
	s := r.after(r.at)
	return s.file.Name(), func(context.Context) error { return r.readSpan(s) }
}

// skipTo passes over revisions that are gone. The reader of a time may do that if they are early. That of one
// row may before its first change; after it, the row's history would have a hole.
func (r *reader) skipTo(t *format.Table, gone uint64) error {
	if r.later != nil {
		r.at = format.After(gone)
		return r.checkKeptSince(t)
	}
	if r.row == nil || r.yielded {
		return fmt.Errorf("table %s: %w: the changes after revision %d are wanted, and only those after %d are kept",
			r.table.Schema.Name, errs.ErrCompacted, r.at.Revision, gone)
	}
	r.at = format.After(gone)
	return nil
}

// readArchive reads the next block of an archive that may have wanted commits, if there is one.
func (r *reader) readArchive(ctx context.Context, a format.Archive) error {
	if r.isEarly(a.Time) {
		r.at = format.After(a.Last)
		return nil
	}
	in, err := r.store.Dir.OpenArchive(a)
	if err != nil {
		return err
	}
	defer in.Close()
	if r.archive != a.Number {
		r.archive, r.block = a.Number, format.Block{}
	}
	for r.at.Before(format.After(a.Last)) {
		r.block, err = in.Next(r.block)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if !r.at.Before(r.block.End) {
			continue
		}
		if r.isEarly(r.block.Time) {
			r.at = r.block.End
			continue
		}
		if r.filters() {
			filter, err := in.Filter(r.block)
			if err != nil {
				return err
			}
			if !filter.MayHave(r.row.hash) {
				r.at = r.block.End
				continue
			}
		}
		commits, err := in.Commits(r.block, r.table.Plan)
		for _, c := range commits {
			if c, ok := r.wanted(c, r.block.Start); ok {
				r.found = append(r.found, c)
			}
		}
		r.at = r.block.End
		return err
	}
	return nil
}

func (r *reader) readSpan(s span) error {
	defer func() { r.at = s.end }()
	if r.isEarly(s.time) || r.row != nil && s.filter != nil && !s.filter.MayHave(r.row.hash) {
		return nil
	}
	e, log := newExtractor(r.table, s.start), r.log
	log.Lends = r.row != nil
	var changes []history.Change
	_, err := log.ReadPart(s.file, s.from, s.file.Size, func(event uint64, records []wal.Record) error {
		after := e.at
		c, err := e.extract(event, records)
		if c.Revision == 0 {
			return err
		}
		if c, ok := r.wanted(c, after); ok {
			start := len(changes)
			changes = append(changes, c.Changes...)
			c.Changes = slices.Clip(changes[start:])
			r.found = append(r.found, c)
		}
		return nil
	})
	return err
}
