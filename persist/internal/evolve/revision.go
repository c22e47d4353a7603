package evolve

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/keyplan"
)

// maxFoundRevision leaves revisions to give, whatever a field held before it became the revision.
const maxFoundRevision = 1 << 62

// inLog reports whether the log's tail has anything of a stored table.
func (o *opening) inLog(id uint32) bool {
	return o.store.Tail.Of(id) != nil || o.store.LastAtOpen[id].Revision > store.LastCommitsOf(o.store.Manifest())[id].Revision
}

func revisionOf(plan *keyplan.Plan, row string) uint64 {
	return binary.LittleEndian.Uint64([]byte(row[plan.RevisionOffset(row):][:8]))
}

func withRevision(plan *keyplan.Plan, row string, revision uint64) string {
	data := []byte(row)
	binary.LittleEndian.PutUint64(data[plan.RevisionOffset(row):], revision)
	return string(data)
}

// A past carries a table's revisions and history through a change of schema.
//
// A change that alters values counts as a commit. The rows that it alters take the next revision, so that
// UpdateIf refuses a row that was read before it, and consumers have to read the table afresh. If the tag
// revision comes back after an absence, any row may have been altered meanwhile, so they all count.
type past struct {
	tableChange
	store          *store.Store
	old, next      *format.Table
	mayDropHistory bool

	revisesAll bool // the tag has come back
	altered    bool
	rekeyed    bool               // the migration has given some row another primary key
	revision   uint64             // of the change as a commit
	commit     *archive.Extension // gives next its first archives; nil without history
}

func (o *opening) newPast(c tableChange, old, next *format.Table) *past {
	p := &past{tableChange: c, store: o.store, old: old, next: next, mayDropHistory: o.mayDropHistory(next.Schema.Name), revision: old.Next()}
	p.revisesAll = c.From.Table.Revision == nil && c.To.Table.Revision != nil && old.Present() > 0
	next.Past = old.Past // also without a revision field, for the day that one comes back
	next.DropHistory()
	if c.To.Table.History > 0 {
		p.commit = archive.Extend(o.store, next)
	}
	return p
}

// revise gives its revision to the row that a converter has just made.
func (p *past) revise(row string, from *convert.Converter) (string, error) {
	carried := row
	if p.Migrates {
		carried = from.Unmigrated()
		p.noteKey(row, carried)
	}
	if p.To.Table.Revision == nil || !p.revisesAll && (row == carried || p.From.Table.Revision == nil) {
		return row, nil
	}
	p.altered = true
	if revisionOf(p.To, row) != revisionOf(p.To, carried) {
		return row, nil // the migration has chosen one
	}
	revised := withRevision(p.To, row, p.revision)
	if p.commit == nil {
		return revised, nil
	}
	// The history before it is migrated too, so in this change only the revision differs.
	return revised, p.commit.Add(p.revision, history.Change{Before: row, After: revised})
}

func (p *past) noteKey(migrated, unmigrated string) {
	p.rekeyed = p.rekeyed || !p.To.Indexes[0].SameFields(migrated, unmigrated)
}

// finish follows the rows, so that a migration which counts sees those first.
func (p *past) finish(ctx context.Context) error {
	from, to := p.From.Table, p.To.Table
	if to.Revision == nil {
		return nil
	}
	found, err := p.highestRevision(ctx)
	if err != nil {
		return err
	}
	// A consumer that starts from 0 has missed the rows that came before the tag.
	untracked := from.Revision == nil && (p.old.Rows > 0 || p.revisesAll)
	if p.altered || untracked || found > p.old.Present() {
		p.next.Revision = max(p.revision, found)
		if p.commit != nil {
			err = p.commit.Add(p.next.Revision)
		}
	}
	if err == nil && p.commit != nil {
		err = p.commit.Finish()
	}
	if err != nil {
		return err
	}
	if p.altered || untracked || p.changesKey() {
		p.next.Horizon = p.next.Present()
	}
	err = p.carryHistory(ctx)
	if p.rekeyed || untracked || p.changesKey() {
		p.next.Earliest = p.next.Present()
	}
	return err
}

// changesKey reports whether the primary key is another field. Rows of the past may share the new one.
func (p *past) changesKey() bool {
	return !p.KeepsCounter || p.Migrates && !slices.EqualFunc(p.From.Indexes[0].Fields, p.To.Indexes[0].Fields, slices.Equal)
}

// highestRevision looks among the new rows for revisions that the table never gave, and must not give now.
func (p *past) highestRevision(ctx context.Context) (highest uint64, err error) {
	if slices.Equal(p.From.Table.Revision, p.To.Table.Revision) && !p.Migrates {
		return 0, nil
	}
	rows := table.Reader{Dir: p.store.Dir, Tick: func(int64) error { return ctx.Err() }}
	err = rows.Scan(p.next, nil, func(_ uint32, row string) error {
		if found := revisionOf(p.To, row); found <= maxFoundRevision {
			highest = max(highest, found)
		}
		return nil
	})
	return highest, err
}
