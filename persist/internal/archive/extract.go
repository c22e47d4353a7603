// Package archive keeps the history of tables. Recent history is in the log. A checkpoint copies it
// from there to the table's archive files, which are dropped whole once they are old enough.
//
// Every revision up to a table's Revision in the manifest is in an archive or gone, and every later
// one is in the log's tail. So a reader asks the current manifest at each step, and pins nothing
// between steps. A step is a block of an archive or a span of the log, and may end inside a commit.
// Both hold a commit's changes in the same order, so a format.Position means the same in either.
package archive

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// An extractor finds one table's history in the log.
type extractor struct {
	keys
	logCursor
	changes []history.Change
}

// A logCursor is what an extractor remembers from one part of the log to the next.
type logCursor struct {
	at       format.Position
	event    uint64 // of the commit with that revision
	previous uint64 // as in history.Commit
	time     int64
	before   string // the row of a Before record whose Set or Remove has yet to come
}

func newExtractor(t *format.Table, from logCursor) *extractor {
	return &extractor{keys: keys{table: t}, logCursor: from}
}

// extract returns what some records of a commit did to the table, with a zero revision if that is not
// history. The commit's slice is good until the next call.
func (e *extractor) extract(event uint64, records []wal.Record) (history.Commit, error) {
	e.changes = e.changes[:0]
	for i := range records {
		r := &records[i]
		switch {
		case r.Table != e.table.ID || r.Op == wal.Counter:
			continue
		case r.Op == wal.Revision:
			e.logCursor = logCursor{at: format.Position{Revision: r.Auto}, event: event, previous: e.at.Revision, time: history.DecodeTime(r.Row)}
			continue
		case e.event != event || e.table.Schema.History == 0:
			continue
		case r.Op != wal.Remove:
			if err := e.table.Plan.Validate(r.Row); err != nil {
				return history.Commit{}, fmt.Errorf("%w: event %d of the log: table %s: %w", errs.ErrCorrupt, event, e.table.Schema.Name, err)
			}
		}
		switch r.Op {
		case wal.Before:
			e.before = r.Row
			continue
		case wal.Set:
			e.changes = e.appendByKey(e.changes, history.Change{Before: e.before, After: r.Row})
		case wal.Remove:
			e.changes = e.appendByKey(e.changes, history.Change{Before: e.before})
		}
		e.before = ""
	}
	if e.event != event {
		return history.Commit{}, nil
	}
	e.before = strings.Clone(e.before) // the records may be lent
	e.at.Changes += uint32(len(e.changes))
	return history.Commit{Revision: e.at.Revision, Previous: e.previous, Time: e.time, Changes: e.changes}, nil
}

// keys works out the primary keys of a table's rows.
type keys struct {
	table   *format.Table
	entries keyplan.Entries
	key     []byte
}

// appendByKey appends a change, or a delete and an insert if its rows have different primary keys. A
// commit may give one row's link to another, and a schema change may choose another key.
func (k *keys) appendByKey(changes []history.Change, c history.Change) []history.Change {
	switch {
	case c == history.Change{}:
		return changes
	case c.Before == "" || c.After == "" || k.same(c.Before, c.After):
		return append(changes, c)
	}
	return append(changes, history.Change{Before: c.Before}, history.Change{After: c.After})
}

func (k *keys) same(a, b string) bool {
	return k.table.Plan.Indexes[0].SameFields(a, b) || strings.Clone(k.of(a)) == k.of(b)
}

// of returns a row's primary key, which is good until the next call.
func (k *keys) of(row string) string {
	if k.table.Plan.Indexes[0].Entries(&k.entries, row) != nil {
		return "" // no write accepts such a row, and no look-up finds it
	}
	return k.entries.At(0)
}

func (k *keys) changed(c history.Change) string { return k.of(cmp.Or(c.After, c.Before)) }

func (k *keys) hash(c history.Change) format.KeyHash {
	k.key = append(k.key[:0], k.changed(c)...)
	return format.HashKey(k.key)
}
