package engine

import (
	"context"

	"github.com/worktable/worktable/wal/errs"
)

// Verify checks every index against the rows, and every reference, while writes go on.
func (db *DB) Verify(ctx context.Context) error {
	for _, t := range db.tables {
		if err := t.verify(ctx); err != nil {
			return err
		}
	}
	return db.checkAllReferences(ctx)
}

func (t *Table) corrupt(format string, args ...any) error {
	return t.Errorf("%w: "+format, append([]any{errs.ErrCorrupt}, args...)...)
}

// verify finds each row under each of its keys. Together with equal counts, that leaves no room for
// an entry too many.
func (t *Table) verify(ctx context.Context) error {
	if !t.lockGateFromOutside() {
		return t.Errorf("Verify was %w, and would wait for one that uses this table", errs.ErrInTransaction)
	}
	t.drainStripes()
	// With no write under way, the indexes hold exactly the entries of the snapshot.
	snap := t.acquire()
	defer snap.release()
	c := snap.contents
	unmatched, hashed := make([]int, len(c.indexes)), make([]int, len(c.indexes))
	for i, x := range c.indexes {
		unmatched[i] = x.stats().Entries
		if x.hashed != nil {
			entries, _ := x.hashed.Size()
			hashed[i] = entries - unmatched[i]
		}
	}
	bytes, err := c.verifyIdle()
	t.gate.Unlock()
	if err != nil {
		return err
	}

	var s Scratch
	rows := 0
	for link := range snap.links {
		if link%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if v := snap.versionAt(link); v != nil {
			rows, bytes = rows+1, bytes-int64(v.size)
			if err := snap.verifyRow(&s, link, v, unmatched); err != nil {
				return err
			}
		}
	}
	if rows != snap.rows || bytes != 0 {
		return t.corrupt("it counts %d rows and has %d, and its count of their bytes is off by %d", snap.rows, rows, bytes)
	}
	for i, x := range c.indexes {
		if unmatched[i] != 0 {
			return t.corrupt("index %s has %d entries that belong to no row", x.Name, unmatched[i])
		}
		if hashed[i] != 0 {
			return t.corrupt("the hash table of index %s has %d entries more than its tree", x.Name, hashed[i])
		}
	}
	return nil
}

// verifyIdle checks what holds whenever no write is under way, and returns the bytes of the rows. It
// needs the gate.
func (c *contents) verifyIdle() (bytes int64, err error) {
	t := c.table
	for _, x := range c.indexes {
		if x.movesBegun.Load() != x.movesEnded.Load() {
			return 0, t.corrupt("index %s counts a write that never ended", x.Name)
		}
	}
	if c.committing.Load() != nil || c.links.beforeTx.Load() != 0 {
		return 0, t.corrupt("a commit was left half published")
	}
	if unused, rows := c.links.unused(), t.rowCount(); int(c.links.end()) != rows+unused {
		return 0, t.corrupt("of %d links, %d have rows and %d are free", c.links.end(), rows, unused)
	}
	t.lockLanes()
	defer t.unlockLanes()
	for i := range t.lanes {
		bytes += t.lanes[i].bytes
	}
	return bytes, nil
}

// verifyRow takes the row's entries off unmatched.
func (snap *snapshot) verifyRow(s *Scratch, link uint32, v *version, unmatched []int) error {
	t := snap.contents.table
	if err := t.plan.Validate(v.row()); err != nil {
		return t.corrupt("row %d: %w", link, err)
	}
	keys := &s.primary.Entries // lookup leaves this one alone
	for i, x := range snap.contents.indexes {
		if err := x.Entries(keys, v.row()); err != nil {
			return t.corrupt("row %d: %w", link, err)
		}
		unmatched[i] -= keys.Len()
		for k := range keys.Len() {
			if key := keys.At(k); !snap.leadsTo(x, key, link, v) {
				return t.corrupt("index %s does not lead from key %s to its row", x.Name, x.Format(key))
			}
		}
	}
	return nil
}

// leadsTo asks both the tree and the hash table, since reads use either alone.
func (snap *snapshot) leadsTo(x *tableIndex, key string, link uint32, v *version) bool {
	inTree := x.entries == nil
	if !inTree {
		held, ok := x.entries.Get(key)
		inTree = ok && held == link
	}
	for held := range x.candidates(key) {
		if held == link && inTree {
			return true
		}
	}
	r := snap.findDead(x.number, key)
	return r != nil && r.version == v
}
