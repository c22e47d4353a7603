package engine

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/prefetch"
	"github.com/worktable/worktable/wal/borrow"
)

// A batch is read in three tight loops, so that the cache misses of many rows overlap: the entries, then
// the directory's slots, then the rows.

// readBatch adds the rows of some more entries to c.rows. There may be none.
func (c *Cursor) readBatch() {
	if !c.skipGap() {
		c.inPart = false
		return
	}
	switch {
	case c.snapshot != nil && c.passed >= worthAGap+int(c.snapshot.links):
		c.readFromRows()
		return
	case c.readTrusted():
	case c.tx != nil:
		c.readInTransaction()
	default:
		c.readChecked()
	}
	if c.snapshot != nil {
		c.notePassed()
	}
	c.size = min(4*c.size, maxBatch)
}

func (c *Cursor) skipGap() bool {
	if c.tx == nil {
		return c.snapshot.skipGap(c.index.number, &c.rest)
	}
	return c.tx.gaps == nil || c.tx.gaps[c.index.number].skip(&c.rest, c.step)
}

func (c *Cursor) key(i int) string { return borrow.String(c.batch.Key(i)) }

func (c *Cursor) loadVersions() {
	clear(c.versions)
	c.versions = slices.Grow(c.versions[:0], len(c.batch.Links))[:len(c.batch.Links)]
	c.contents.current.loadAll(c.versions, c.batch.Links)
	prefetch.Objects(c.versions)
}

// endBatch notes where the batch has ended: at last, or else with the part.
func (c *Cursor) endBatch(last []byte, exhausted bool) {
	c.inPart, c.hasLast = !exhausted, !exhausted
	c.last = append(c.last[:0], last...)
}

// covered returns the part of rest that the batch has read.
func (c *Cursor) covered() artfork.Range {
	if !c.hasLast {
		return c.rest
	}
	return c.through(borrow.String(c.last))
}

// through returns rest up to key and with it.
func (c *Cursor) through(key string) artfork.Range {
	r := c.rest
	if r.Desc {
		r.Low = key
	} else {
		r.High = justAfter(key)
	}
	return r
}

// readTrusted reads a batch without building keys or checking entries against rows. That is right if no
// row has two entries in the span, no key was on the move during the scan, and no entry has gone since
// the snapshot: then an entry whose link has a version in the snapshot is that version's. Otherwise it
// reads nothing and returns false.
func (c *Cursor) readTrusted() bool {
	x, snap := c.index, c.snapshot
	if x.Multi && (c.span.Parts != nil || !x.OnePerRow(&c.part)) {
		return false
	}
	if snap == nil && len(c.tx.writes.changes) > 0 || snap != nil && snap.hasGhosts(c.index.number) {
		return false
	}
	moves := x.movesEnded.Load()
	c.batch.Reset()
	x.ordered.ScanLinks(c.rest, c.size, &c.batch)
	pause(afterScan)
	if x.movesBegun.Load() != moves || snap != nil && snap.hasGhosts(c.index.number) {
		return false
	}
	c.loadVersions()
	rows, epoch := slices.Grow(c.rows, len(c.versions)), uint64(latestStep)
	if snap != nil {
		epoch = snap.epoch
	}
	for i, v := range c.versions {
		if snap != nil && (v == nil || v.stamp > epoch) {
			v = snap.versionAt(c.batch.Links[i])
		}
		if v != nil {
			rows = append(rows, v.row())
		}
	}
	c.rows = rows
	c.endBatch(c.batch.Keys, len(c.batch.Links) < c.size)
	return true
}

// scanKeys reads a batch of entries with their keys, and the current versions of their links.
func (c *Cursor) scanKeys() {
	c.batch.Reset()
	c.index.ordered.Scan(c.rest, c.size, &c.batch)
	pause(afterScan)
	c.loadVersions()
	if n := len(c.batch.Links); n < c.size {
		c.endBatch(nil, true)
	} else {
		c.endBatch(c.batch.Key(n-1), false)
	}
}

// readChecked reads a batch of a snapshot beside writes that move or remove keys.
func (c *Cursor) readChecked() {
	x, snap := c.index, c.snapshot
	moves := x.movesEnded.Load()
	c.scanKeys()
	// If no key was on the move, a version that is both current and seen holds every entry with its link.
	settled := x.movesBegun.Load() == moves && (!x.Multi || c.span.Parts == nil && x.OnePerRow(&c.part))
	for i, v := range c.versions {
		if v == nil || v.stamp > snap.epoch {
			v = snap.versionAt(c.batch.Links[i])
		} else if settled {
			continue
		}
		if !c.comesAt(v, c.key(i)) {
			v = nil
		}
		c.versions[i] = v
	}
	var ghosts []sighting
	if snap.hasGhosts(c.index.number) {
		ghosts = snap.ghostsIn(x.number, c.covered(), c.size)
	}
	c.merge(ghosts)
}

// merge fills c.rows from the batch and from the entries that have left the index since the snapshot.
func (c *Cursor) merge(ghosts []sighting) {
	// As many ghosts as were asked for may not be all of them, so the batch then ends with the last one.
	cut := len(ghosts) == c.size
	if cut {
		c.endBatch([]byte(ghosts[len(ghosts)-1].key), false)
	}
	takeGhost := func() {
		if g := ghosts[0]; !c.index.Multi || c.comesAt(g.version, g.key) {
			c.rows = append(c.rows, g.version.row())
		}
		ghosts = ghosts[1:]
	}
	for i, v := range c.versions {
		if v == nil {
			continue
		}
		key := c.key(i)
		for len(ghosts) > 0 && ghosts[0].key != key && (ghosts[0].key < key) != c.desc {
			takeGhost()
		}
		if len(ghosts) > 0 && ghosts[0].key == key {
			ghosts = ghosts[1:]
		} else if len(ghosts) == 0 && cut {
			break
		}
		c.rows = append(c.rows, v.row())
	}
	for len(ghosts) > 0 {
		takeGhost()
	}
}

// readInTransaction reads a batch of a table that the transaction has written.
func (c *Cursor) readInTransaction() {
	x, w := c.index, c.tx
	c.scanKeys()
	vacant := 0 // entries at the start of the batch that no row holds
	onePerRow := !x.Multi || c.span.Parts == nil && x.OnePerRow(&c.part)
	for i, link := range c.batch.Links {
		// With the gate closed, a row that the transaction has not written holds every entry with its link.
		if onePerRow && w.writes.find(link) < 0 {
			c.rows = append(c.rows, c.versions[i].row())
			continue
		}
		key := c.key(i)
		v := w.versionAt(link, c.step)
		others := w.duplicates.of(x.number, key)
		// On a slice, a row that does not come here may hold the key all the same.
		held := !onePerRow && (v != nil || len(others) > 0)
		found := c.comesAt(v, key)
		for ; !found && len(others) > 0; others = others[1:] {
			v = w.versionAt(others[0], c.step)
			found = c.comesAt(v, key)
		}
		if found {
			c.rows = append(c.rows, v.row())
		} else if !held && vacant == i {
			vacant++
		}
	}
	if vacant > 0 && c.step == w.writes.step {
		w.addGap(x.number, c.through(c.key(vacant-1)))
	}
}

// worthAGap is how many entries a cursor passes over before its snapshot starts to remember where.
const worthAGap = 64

// notePassed follows a batch of a snapshot.
func (c *Cursor) notePassed() {
	entries := len(c.batch.Links)
	if len(c.rows) >= entries {
		return
	}
	snap := c.snapshot
	if c.index.Multi {
		// A row that does not come in this span may come in another, so only links without one count.
		seen := func(link uint32) bool { return snap.versionAt(link) != nil }
		if len(c.rows) > 0 || snap.hasGhosts(c.index.number) || slices.ContainsFunc(c.batch.Links, seen) {
			return
		}
	}
	c.passed += entries - len(c.rows)
	if len(c.rows) == 0 && (c.passed >= worthAGap || snap.gaps.Load() != nil) {
		snap.addGap(c.index.number, c.covered())
	}
}

// readFromRows reads the rest of the part from the snapshot's rows, without the index. The cursor has
// passed over more entries than the snapshot has links by now, so this costs about as much again at
// most, where the entries that are left may be any number.
func (c *Cursor) readFromRows() {
	var seen []sighting
	for link := range c.snapshot.links {
		v := c.snapshot.versionAt(link)
		if v == nil {
			continue
		}
		key, ok := c.contents.table.placeOf(&c.scratch, &c.span, v.row())
		if ok && key >= c.rest.Low && key < upperEnd(c.rest.High) {
			seen = append(seen, sighting{strings.Clone(key), v})
		}
	}
	sortSightings(seen, c.desc)
	for _, s := range seen {
		c.rows = append(c.rows, s.version.row())
	}
	c.inPart, c.passed = false, 0
	if c.index.Multi {
		return
	}
	gap := c.rest
	switch {
	case len(seen) == 0:
	case c.desc:
		gap.Low = justAfter(seen[0].key)
	case seen[0].key == "":
		return
	default:
		gap.High = seen[0].key
	}
	c.snapshot.addGap(c.index.number, gap)
}
