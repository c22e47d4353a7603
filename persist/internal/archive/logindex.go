package archive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// spanBytes is about how much of the log a reader has to read for one change.
const spanBytes = 32 << 10

// A span is a stretch of one log file that has changes of a table. It may start and end inside a commit.
type span struct {
	file   wal.File // its Size is where the span ends
	from   wal.Bookmark
	start  logCursor
	end    format.Position
	time   int64         // of its last commit
	filter format.Filter // nil while the span may grow
}

// A logIndex says where one table's commits are in the log. Readers build it as they need it, so
// writers pay nothing, and each part of the log is indexed once.
type logIndex struct {
	busy chan struct{} // a lock whose wait can be cancelled; it guards the rest

	spans []span       // readers share it, so its elements never change
	open  span         // follows those; its file is the one that the index has reached
	at    wal.Bookmark // the end of open
	state logCursor    // likewise
	keys  []format.KeyHash
}

// A logView is a table's synced commits at one moment.
type logView struct {
	table *format.Table
	end   format.Position
	spans []span
	open  span
}

// after returns the span with the change after a position that is in the log, and not the end.
func (v *logView) after(p format.Position) span {
	if i := sort.Search(len(v.spans), func(i int) bool { return p.Before(v.spans[i].end) }); i < len(v.spans) {
		return v.spans[i]
	}
	return v.open
}

func (h *History) view(ctx context.Context, id uint32) (v logView, err error) {
	x := h.logs[id]
	select {
	case x.busy <- struct{}{}:
		defer func() { <-x.busy }()
	case <-ctx.Done():
		return v, ctx.Err()
	}
	var logs []wal.File
	err = h.store.WithFiles(ctx, func(m *format.Manifest, synced []wal.File) (files []store.File) {
		v.table, logs = tableOf(m, id), synced
		for _, f := range logs {
			files = append(files, store.File{Name: f.Name()})
		}
		return files
	}, func(ctx context.Context) error {
		if v.table == nil {
			return fmt.Errorf("the table was dropped: %w", errs.ErrNotFound)
		}
		return x.extend(ctx, h.log, v.table, logs)
	})
	if err != nil {
		return v, err
	}
	v.spans, v.open, v.end = x.spans, x.open, x.state.at
	return v, nil
}

func (x *logIndex) extend(ctx context.Context, log wal.Chain, t *format.Table, files []wal.File) error {
	for len(x.spans) > 0 && x.spans[0].end.Revision <= t.Revision {
		x.spans = x.spans[1:]
	}
	if x.open.file.Number < files[0].Number { // a checkpoint has taken all that was indexed
		x.state = logCursor{at: format.After(t.Revision)}
	}
	log.Lends = true // only hashes are kept
	for _, f := range files {
		if f.Number < x.open.file.Number {
			continue
		}
		if f.Number > x.open.file.Number {
			x.at = wal.Bookmark{}
			x.nextSpan(t, f)
		}
		for x.at.Offset < f.Size {
			if err := cmp.Or(ctx.Err(), x.readPart(log, t, f)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readPart changes nothing unless it succeeds.
func (x *logIndex) readPart(log wal.Chain, t *format.Table, f wal.File) error {
	e, keys := newExtractor(t, x.state), x.keys
	end, err := log.ReadPart(f, x.at, spanBytes, func(event uint64, records []wal.Record) error {
		c, err := e.extract(event, records)
		for _, change := range c.Changes {
			keys = append(keys, e.hash(change))
		}
		return err
	})
	if err != nil {
		return err
	}
	x.open.file.Size, x.open.end, x.open.time = end.Offset, e.at, e.time
	x.at, x.state, x.keys = end, e.logCursor, keys
	// A span does not end between the two rows of a change, or the index would have to keep the first.
	if end.Offset-x.open.from.Offset >= spanBytes && e.before == "" {
		x.nextSpan(t, x.open.file)
	}
	return nil
}

// nextSpan ends the open span, and opens one at the place in a file that the index has reached.
func (x *logIndex) nextSpan(t *format.Table, f wal.File) {
	if s := x.open; s.start.at.Before(s.end) && s.end.Revision > t.Revision {
		s.filter = format.NewFilter(x.keys)
		x.spans = append(x.spans, s)
	}
	x.open, x.keys = span{file: f, from: x.at, start: x.state, end: x.state.at}, nil
}

func tableOf(m *format.Manifest, id uint32) *format.Table {
	if i := slices.IndexFunc(m.Tables, func(t *format.Table) bool { return t.ID == id }); i >= 0 {
		return m.Tables[i]
	}
	return nil
}
