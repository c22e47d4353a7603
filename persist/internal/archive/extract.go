// Package archive keeps the history of tables. Recent history is in the log. A checkpoint copies it
// from there to the table's archive files, which are dropped whole once they are old enough.
//
// Every revision up to a table's Revision in the manifest is in an archive or gone, and every later
// one is in the log's tail. So a reader asks the current manifest at each step, and pins nothing
// between steps.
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
	table   *format.Table
	changes []history.Change
	entries keyplan.Entries
	key     []byte
	keys    []format.KeyHash
}

// extract returns what a commit of the log did to the table, with a zero revision if that is not
// history. The commit's slice is good until the next call.
func (e *extractor) extract(event uint64, records []wal.Record) (history.Commit, error) {
	var revision uint64
	var before string
	e.changes = e.changes[:0]
	for i := range records {
		r := &records[i]
		switch {
		case r.Table != e.table.ID || r.Op == wal.Counter:
			continue
		case r.Op == wal.Revision:
			revision = r.Auto
			continue
		case revision == 0 || e.table.Schema.History == 0:
			continue
		case r.Op != wal.Remove:
			if err := e.table.Plan.Validate(r.Row); err != nil {
				return history.Commit{}, fmt.Errorf("%w: event %d of the log: table %s: %w", errs.ErrCorrupt, event, e.table.Schema.Name, err)
			}
		}
		switch r.Op {
		case wal.Before:
			before = r.Row
			continue
		case wal.Set:
			e.add(before, r.Row)
		case wal.Remove:
			e.add(before, "")
		}
		before = ""
	}
	return history.Commit{Revision: revision, Changes: e.changes}, nil
}

// add keeps each change to one primary key, also where a commit gave one row's link to another.
func (e *extractor) add(before, after string) {
	switch {
	case before == "" && after == "":
	case before == "" || after == "" || e.sameKey(before, after):
		e.changes = append(e.changes, history.Change{Before: before, After: after})
	default:
		e.changes = append(e.changes, history.Change{Before: before}, history.Change{After: after})
	}
}

func (e *extractor) sameKey(a, b string) bool {
	return e.table.Plan.Indexes[0].SameFields(a, b) || strings.Clone(e.keyOf(a)) == e.keyOf(b)
}

// keyOf returns a row's primary key, which is good until the next call.
func (e *extractor) keyOf(row string) string {
	if e.table.Plan.Indexes[0].Entries(&e.entries, row) != nil {
		return "" // no write accepts such a row, and no look-up finds it
	}
	return e.entries.At(0)
}

func (e *extractor) changedKey(c history.Change) string { return e.keyOf(cmp.Or(c.After, c.Before)) }

// hashes returns the hashes of a commit's primary keys, which are good until the next call.
func (e *extractor) hashes(c history.Commit) []format.KeyHash {
	e.keys = e.keys[:0]
	for _, change := range c.Changes {
		e.key = append(e.key[:0], e.changedKey(change)...)
		e.keys = append(e.keys, format.HashKey(e.key))
	}
	return e.keys
}
