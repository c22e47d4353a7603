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

// spanBytes is how much of the log a reader may have to read for one commit.
const spanBytes = 256 << 10

// A span is a stretch of one log file that has commits of a table.
type span struct {
	file   wal.File // its Size is where the span ends
	from   wal.Bookmark
	last   uint64        // revision
	filter format.Filter // nil while the span may grow
}

// A logIndex says where one table's commits are in the log. Readers build it as they need it, so
// writers pay nothing, and each part of the log is indexed once.
type logIndex struct {
	busy chan struct{} // a lock whose wait can be cancelled; it guards the rest

	spans []span       // readers share it, so its elements never change
	open  span         // follows those; its file is the one that the index has reached
	at    wal.Bookmark // the end of open
	keys  []format.KeyHash
}

// A logView is a table's synced commits at one moment.
type logView struct {
	table *format.Table
	last  uint64 // revision
	spans []span
	open  span
}

// after returns the span with the commit after a revision that is in the log, and not the last.
func (v *logView) after(revision uint64) span {
	if i := sort.Search(len(v.spans), func(i int) bool { return v.spans[i].last > revision }); i < len(v.spans) {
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
	v.spans, v.open, v.last = x.spans, x.open, max(v.table.Revision, x.open.last)
	if n := len(x.spans); n > 0 {
		v.last = max(v.last, x.spans[n-1].last)
	}
	return v, nil
}

func (x *logIndex) extend(ctx context.Context, log wal.Chain, t *format.Table, files []wal.File) error {
	for len(x.spans) > 0 && x.spans[0].last <= t.Revision {
		x.spans = x.spans[1:]
	}
	e := extractor{table: t}
	log.Lends = true // only hashes are kept
	for _, f := range files {
		if f.Number < x.open.file.Number {
			continue
		}
		if f.Number > x.open.file.Number {
			x.endSpan(t)
			x.open, x.at = span{file: f}, wal.Bookmark{}
		}
		for x.at.Offset < f.Size {
			if err := cmp.Or(ctx.Err(), x.readPart(log, &e, f)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readPart changes nothing unless it succeeds.
func (x *logIndex) readPart(log wal.Chain, e *extractor, f wal.File) error {
	last, keys := x.open.last, x.keys
	end, err := log.ReadPart(f, x.at, spanBytes, func(event uint64, records []wal.Record) error {
		c, err := e.extract(event, records)
		last, keys = max(last, c.Revision), append(keys, e.hashes(c)...)
		return err
	})
	if err != nil {
		return err
	}
	x.open.file.Size, x.open.last, x.at, x.keys = end.Offset, last, end, keys
	if end.Offset-x.open.from.Offset >= spanBytes {
		x.endSpan(e.table)
	}
	return nil
}

func (x *logIndex) endSpan(t *format.Table) {
	if x.open.last > t.Revision {
		x.open.filter = format.NewFilter(x.keys)
		x.spans = append(x.spans, x.open)
	}
	x.open, x.keys = span{file: x.open.file, from: x.at}, nil
}

func tableOf(m *format.Manifest, id uint32) *format.Table {
	if i := slices.IndexFunc(m.Tables, func(t *format.Table) bool { return t.ID == id }); i >= 0 {
		return m.Tables[i]
	}
	return nil
}
