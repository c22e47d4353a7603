package engine

import (
	"context"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/wal/errs"
)

// Verify checks every index against the rows, while writes go on.
func (db *DB) Verify(ctx context.Context) error {
	for _, t := range db.tables {
		if err := t.verify(ctx); err != nil {
			return err
		}
	}
	return nil
}

// verify finds each row under each of its keys. Together with equal counts, that leaves no room for
// an entry too many.
func (t *Table) verify(ctx context.Context) error {
	if t.gate.inTx.Load() && t.db.insideCallback() {
		return t.Errorf("Verify was %w that uses this table", errs.ErrInTransaction)
	}
	// With no write under way, the indexes hold exactly the entries of the snapshot.
	unmatched := make([]int, len(t.indexes))
	t.closeGate()
	snapshot := t.acquire()
	for i, x := range t.indexes {
		unmatched[i] = x.entries.Len()
	}
	t.gate.Unlock()
	defer t.release(snapshot)

	var s Scratch
	rows := 0
	for link := range t.links.end() {
		if link%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		v := t.versionAt(link, snapshot.epoch)
		if v == nil {
			continue
		}
		rows++
		if err := t.plan.Validate(v.row()); err != nil {
			return t.Errorf("%w: row %d: %w", errs.ErrCorrupt, link, err)
		}
		for i, x := range t.indexes {
			if err := x.Entries(&s.primary, v.row()); err != nil {
				return t.Errorf("%w: row %d: %w", errs.ErrCorrupt, link, err)
			}
			unmatched[i] -= s.primary.Len()
			for k := range s.primary.Len() {
				key := s.primary.At(k)
				if held, ok := x.entries.Get(key); (!ok || held != link) && t.lookupAt(&s, x, key, snapshot.epoch) != v {
					return t.Errorf("%w: index %s does not lead from key %s to its row", errs.ErrCorrupt, x.Name, x.Format(key))
				}
			}
		}
	}
	if rows != snapshot.rows {
		return t.Errorf("%w: it counts %d rows and has %d", errs.ErrCorrupt, snapshot.rows, rows)
	}
	for i, x := range t.indexes {
		if unmatched[i] != 0 {
			return t.Errorf("%w: index %s has %d entries that belong to no row", errs.ErrCorrupt, x.Name, unmatched[i])
		}
	}
	return nil
}

// TableStats describes a table's size.
type TableStats struct {
	Rows, Retained, Watchers int
	RowBytes                 int64
	Indexes                  []artfork.Stats
}

// Stats describes the table's size.
func (t *Table) Stats() TableStats {
	t.lockLanes()
	stats := TableStats{Rows: t.rowCount(), Retained: t.retainedCount(), Watchers: t.watchers}
	for i := range t.lanes {
		stats.RowBytes += t.lanes[i].bytes
	}
	t.unlockLanes()
	for _, x := range t.indexes {
		stats.Indexes = append(stats.Indexes, x.entries.Stats())
	}
	return stats
}
