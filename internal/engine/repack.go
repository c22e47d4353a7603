package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A table's directory, hash tables and trees keep the size that they had at its fullest. A repack moves the
// rows to the lowest links and builds all of those anew. Writers wait for it, for a time in proportion to
// the rows that are left; readers do not.

const (
	// A table is repacked if it has this many links for each row, or more.
	sparseAtCompact = 2
	sparseAtOpen    = 8
	// A table with fewer links than this, and fewer bytes in each index, has too little to give back.
	fewestLinksToRepack = 2 << chunkBits
	fewestBytesToRepack = 1 << 20
	movesPerCommit      = 256
)

// Repack gives back the memory of the tables that have lost most of their rows, and reports whether
// there were any. It leaves out a stored table whose moves the disk has no room for.
func (db *DB) Repack(ctx context.Context) (repacked bool, err error) {
	repacked, err = db.repackSparse(ctx, sparseAtCompact)
	if errors.Is(err, errs.ErrInTransaction) {
		return repacked, nil // the files can be compacted all the same
	}
	return repacked, err
}

func (db *DB) repackSparse(ctx context.Context, linksPerRow int) (repacked bool, err error) {
	for _, t := range db.tables {
		if t.stored && t.log == nil {
			continue // it is read-only
		}
		live := db.latest().Handle(t.number)
		if c := t.contents.Load(); !c.isWorthRepacking() || int(c.links.end()) < linksPerRow*live.Len() {
			continue
		}
		if t.stored && !db.store.HasRoom(t.contents.Load().bytesToMove(uint32(live.Len()))) {
			continue
		}
		// A transaction that writes nothing holds the table's lock and its gate, and waits for the disk.
		err := db.transactOn(ctx, t, true, func(s Scope) error {
			if _, err := s.tx.use(t); err != nil {
				return err
			}
			return t.repack(ctx)
		})
		if err != nil {
			return repacked, err
		}
		repacked = true
	}
	return repacked, nil
}

func (c *contents) isWorthRepacking() bool {
	isLarge := func(x *tableIndex) bool { return x.stats().Bytes >= fewestBytesToRepack }
	return c.links.end() >= fewestLinksToRepack || slices.ContainsFunc(c.indexes, isLarge)
}

// bytesToMove is about how much log it takes to move the rows from a link on.
func (c *contents) bytesToMove(from uint32) (n int64) {
	const recordHeads = 24
	for link := from; link < c.links.end(); link++ {
		if v := c.current.load(link); v != nil {
			n += int64(v.size) + recordHeads
		}
	}
	return n
}

// repack needs the gate.
func (t *Table) repack(ctx context.Context) error {
	old := t.contents.Load()
	moved, failure := t.logMoves(ctx, old)
	if failure != nil && len(moved) == 0 {
		return failure
	}
	// The log has the moves now, so the table has to make them too, whatever becomes of the context.
	keys := make([]keyPlan, len(old.indexes))
	for i, x := range old.indexes {
		keys[i] = x.keyPlan
	}
	packed := newContents(t, keys)
	rows := uint32(t.rowCount())
	for link, v := range old.rows {
		if link >= rows && len(moved) > 0 {
			link, moved = moved[0], moved[1:]
		}
		// The survivors are copied too, since each pins a page of memory that is otherwise empty.
		copied := newVersion(v.row())
		copied.stamp = v.stamp
		packed.current.slot(link).Store(copied)
		packed.links.next.Store(max(packed.links.next.Load(), uint64(link)+1))
	}
	err := packed.build(context.WithoutCancel(ctx))
	if err != nil {
		// The old links no longer match the log's, so no write may follow.
		t.gate.refusal = t.Errorf("%w: repacking: %w", errs.ErrFailed, err)
		return t.gate.refusal
	}
	t.lockLanes()
	old.outdateSnapshots()
	t.contents.Store(packed)
	t.noteRound() // so that readers let go of the old contents
	t.unlockLanes()
	return failure
}

// logMoves finds a vacant link for each row whose own is not below the number of rows, in the order of
// their links. After an error, it returns those that were logged.
func (t *Table) logMoves(ctx context.Context, c *contents) (to []uint32, err error) {
	var s Scratch
	rows, vacant, logged, bytes := uint32(t.rowCount()), uint32(0), 0, 0
	flush := func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := s.logRecords(t.log); err != nil {
			return t.Errorf("%w", err)
		}
		logged, bytes = len(to), 0
		return nil
	}
	for link, v := range c.rows {
		if link < rows {
			continue
		}
		for c.current.load(vacant) != nil {
			vacant++
		}
		to = append(to, vacant)
		if t.log != nil {
			s.records = append(s.records,
				wal.Record{Op: wal.Remove, Table: t.id, Link: link},
				wal.Record{Op: wal.Set, Table: t.id, Link: vacant, Row: v.row()})
		}
		vacant++
		bytes += int(v.size)
		if len(to)-logged == movesPerCommit || bytes > wal.MaxCommit/16 {
			if err := flush(); err != nil {
				return to[:logged], err
			}
		}
	}
	err = flush()
	return to[:logged], err
}
