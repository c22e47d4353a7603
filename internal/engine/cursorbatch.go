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

// readBatch takes the rows of some more entries. There may be none.
func (c *Cursor) readBatch() {
	if c.survey.wasted > 0 {
		c.surveyRows()
	}
	if !c.skipGap() {
		c.inPart = false
		return
	}
	if c.snapshot != nil && c.passed >= worthAGap+int(c.snapshot.links) {
		c.readFromRows()
		return
	}
	before := c.work
	held, trusted := c.readTrusted()
	switch {
	case trusted:
	case c.tx != nil:
		c.readInTransaction()
	default:
		held = c.readChecked()
	}
	if c.taken() < held/2 && !c.atEveryEntry() {
		c.survey.wasted += c.work - before + held
	}
	if c.notesLinks && !c.hasAllLinks && c.inPart && c.taken() < held/2 {
		c.catchUp(c.work - before)
	}
	c.work += len(c.batch.Links)
	if c.snapshot != nil {
		c.notePassed(held)
	}
	// Where each entry costs several keys, a larger batch would gain little, and a page would throw most of it away.
	if trusted || c.atEveryEntry() || c.size < firstBatch || c.taken() < c.size/4 {
		c.size = min(4*c.size, maxBatch)
	}
}

func (c *Cursor) skipGap() bool {
	if c.tx != nil {
		return c.tx.gaps == nil || c.skipGaps(&c.tx.gaps[c.index.number], c.step)
	}
	shared := c.snapshot.gaps.Load()
	if shared == nil {
		return true
	}
	shared.Lock()
	defer shared.Unlock()
	return c.skipGaps(&shared.byIndex[c.index.number], 0)
}

// scan fills the batch from the index.
func (c *Cursor) scan(r artfork.Range, limit int, withKeys bool) {
	c.batch.Reset()
	c.batch.LinksOnly = !withKeys
	c.index.ordered.Scan(r, limit, &c.batch)
	c.batch.LinksOnly = false
	pause(afterScan)
}

func (c *Cursor) key(i int) string { return borrow.String(c.batch.Key(i)) }

// loadVersions is snapshot.loadCurrent for the batch, in any source.
func (c *Cursor) loadVersions() (loaded bool) {
	clear(c.versions)
	c.versions = slices.Grow(c.versions[:0], len(c.batch.Links))[:len(c.batch.Links)]
	if c.snapshot != nil {
		return c.snapshot.loadCurrent(c.versions, c.batch.Links)
	}
	c.contents.current.loadAll(c.versions, c.batch.Links)
	return true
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

// scanTrusted reads some entries, and leaves in c.versions the version that each belongs to, or nil. It does not
// check entries against rows. That is right if no key was on the move during the scan, and none has moved since
// the snapshot: then an entry whose link has a version in the snapshot is that version's. Otherwise it returns false.
func (c *Cursor) scanTrusted(r artfork.Range, limit int, withKeys bool) bool {
	x, snap := c.index, c.snapshot
	if snap == nil && len(c.tx.writes.changes) > 0 || snap != nil && snap.hasMoved(x.number) {
		return false
	}
	moves := x.movesEnded.Load()
	c.scan(r, limit, withKeys)
	if x.movesBegun.Load() != moves || snap != nil && snap.hasMoved(x.number) {
		return false
	}
	c.loadSeen()
	return true
}

// loadSeen leaves in c.versions the version that the source sees of each link in the batch, or nil.
func (c *Cursor) loadSeen() {
	snap := c.snapshot
	// A write outdates the snapshot before it stores a version, so a fresh one sees all that were loaded.
	fresh := c.loadVersions() && (snap == nil || snap.fresh())
	if !fresh || !c.byLink {
		prefetch.Objects(c.versions)
	}
	if !fresh {
		for i, v := range c.versions {
			if v == nil || v.stamp > snap.epoch {
				c.versions[i] = snap.versionAt(c.batch.Links[i])
			}
		}
	}
}

// scanAwayFromMoves is scanTrusted for a snapshot after which keys have moved, but none into or out of this
// batch. That is likely for the one that is shown, which lacks only the commits of a sync or two.
func (c *Cursor) scanAwayFromMoves() bool {
	x, snap := c.index, c.snapshot
	if snap == nil || snap.epoch < c.contents.table.shownEpoch.Load() {
		return false
	}
	moves := x.movesEnded.Load()
	c.scan(c.rest, c.size, false)
	c.loadVersions()
	prefetch.Objects(c.versions)
	if x.movesBegun.Load() != moves {
		return false
	}
	scanned := c.rest
	if len(c.batch.Links) == c.size {
		scanned = c.through(borrow.String(c.batch.Keys))
	}
	c.dead = snap.appendDead(c.dead[:0], x.number, scanned, 1)
	clear(c.dead)
	return len(c.dead) == 0 && !slices.ContainsFunc(c.versions, func(v *version) bool { return v == nil || v.stamp > snap.epoch })
}

// readTrusted reads a batch without building keys, if it can. held is how many of the entries are a row's.
func (c *Cursor) readTrusted() (held int, ok bool) {
	if !c.atEveryEntry() && !c.hasAllLinks || !c.scanTrusted(c.rest, c.size, false) && !c.scanAwayFromMoves() {
		return 0, false
	}
	if c.byLink || c.notesLinks {
		for i, v := range c.versions {
			if link := c.batch.Links[i]; v != nil {
				if held++; !c.notesLinks || !c.met.has(link) {
					c.take(link, v)
				}
			}
		}
	} else {
		held = c.takeRows()
	}
	c.endBatch(c.batch.Keys, len(c.batch.Links) < c.size)
	return held, true
}

// takeRows is take for all of c.versions, in the most common walk. It returns how many rows there are.
func (c *Cursor) takeRows() (held int) {
	rows := slices.Grow(c.rows[:0], len(c.versions))[:len(c.versions)]
	for _, v := range c.versions {
		if v != nil {
			rows[held] = v.row()
			held++
		}
	}
	c.rows = rows[:held]
	return held
}

// scanKeys reads a batch of entries with their keys, and the current versions of their links.
func (c *Cursor) scanKeys() {
	c.scan(c.rest, c.size, true)
	c.loadVersions()
	prefetch.Objects(c.versions)
	if n := len(c.batch.Links); n < c.size {
		c.endBatch(nil, true)
	} else {
		c.endBatch(c.batch.Key(n-1), false)
	}
}

// readChecked reads a batch of a snapshot beside writes that move or remove keys. It returns how many of the
// entries may be a row's.
func (c *Cursor) readChecked() (held int) {
	x, snap := c.index, c.snapshot
	moves := x.movesEnded.Load()
	c.scanKeys()
	// If no key was on the move, a version that is both current and seen holds every entry with its link.
	settled, atEveryEntry := x.movesBegun.Load() == moves, c.atEveryEntry()
	for i, v := range c.versions {
		link, holds := c.batch.Links[i], settled
		if v == nil || v.stamp > snap.epoch {
			v, holds = snap.versionAt(link), false
		}
		var comes bool
		switch {
		case v == nil || c.notesLinks && c.met.has(link):
		case holds && atEveryEntry:
			comes = true
		default:
			comes = c.comesAt(v, c.key(i))
		}
		if comes || v != nil && !atEveryEntry {
			held++
		}
		if !comes {
			v = nil
		}
		c.versions[i] = v
	}
	c.dead = snap.appendDead(c.dead[:0], x.number, c.covered(), c.size)
	c.merge(c.dead)
	clear(c.dead)
	return held + len(c.dead)
}

// merge takes the rows of the batch, and those of the dead entries in the same range.
func (c *Cursor) merge(dead []deadEntry) {
	// As many dead entries as were asked for may not be all of them, so the batch then ends with the last one.
	cut := len(dead) == c.size
	if cut {
		c.endBatch([]byte(dead[len(dead)-1].Key), false)
	}
	takeDead := func() {
		if r := dead[0].Value.(*retained); c.atEveryEntry() || c.comesAt(r.version, dead[0].Key) {
			c.take(r.link, r.version)
		}
		dead = dead[1:]
	}
	for i, v := range c.versions {
		if v == nil {
			continue
		}
		key := c.key(i)
		for len(dead) > 0 && dead[0].Key != key && (dead[0].Key < key) != c.desc {
			takeDead()
		}
		if len(dead) > 0 && dead[0].Key == key {
			dead = dead[1:]
		} else if len(dead) == 0 && cut {
			break
		}
		c.take(c.batch.Links[i], v)
	}
	for len(dead) > 0 {
		takeDead()
	}
}

// readInTransaction reads a batch of a table that the transaction has written.
func (c *Cursor) readInTransaction() {
	x, w := c.index, c.tx
	c.scanKeys()
	vacant := 0 // entries at the start of the batch that no row holds
	onePerRow := c.atEveryEntry()
	for i, link := range c.batch.Links {
		// With the gate closed, a row that the transaction has not written holds every entry with its link.
		if onePerRow && w.writes.find(link) < 0 {
			c.rows = append(c.rows, c.versions[i].row())
			continue
		}
		key := c.key(i)
		v := w.versionAt(link, c.step)
		others := w.duplicates.of(x.number, key)
		found := c.comesAt(v, key)
		// On a slice, a row that does not come here may hold the key all the same.
		held := !found && !onePerRow && vacant == i && (len(others) > 0 || c.holds(v, key))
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
	if len(c.rows) == 0 && vacant < len(c.batch.Links) && c.step == w.writes.step {
		w.addGapOf(c)
	}
}

// worthAGap is how many entries a cursor passes over before its snapshot starts to remember where.
const worthAGap = 64

// notePassed follows a batch of a snapshot, of whose entries so many may be a row's.
func (c *Cursor) notePassed(held int) {
	entries, snap := len(c.batch.Links), c.snapshot
	c.passed += max(entries-held, 0)
	switch {
	case c.taken() > 0:
	case held > 0: // on a slice, those rows may come in another span
		if c.repeated += held; c.repeated >= worthAGap {
			snap.addGapsOf(c, c.covered())
		}
	case entries > 0 && (c.passed >= worthAGap || snap.gaps.Load() != nil):
		snap.addGap(c.index.number, c.covered())
	}
}

// readFromRows reads the rest of the part from the snapshot's rows, without the index. The cursor has
// passed over more entries than the snapshot has links by now, so this costs about as much again at
// most, where the entries that are left may be any number.
func (c *Cursor) readFromRows() {
	var found []placedID
	gap, end := c.rest, upperEnd(c.rest.High)
	for link := range c.snapshot.links {
		v := c.snapshot.versionAt(link)
		if v == nil {
			continue
		}
		if key, ok := c.contents.table.placeOf(&c.scratch, &c.span, v.row()); ok && key >= c.rest.Low && key < end {
			found = append(found, placedID{strings.Clone(key), link})
		}
		// The gap reaches from where the walk is to the first entry of any row.
		entries := &c.scratch.probe.Entries
		if i := entries.Search(end) - 1; c.desc && i >= 0 && entries.At(i) >= gap.Low {
			gap.Low = justAfter(entries.At(i))
		} else if i := entries.Search(gap.Low); !c.desc && i < entries.Len() && entries.At(i) < upperEnd(gap.High) {
			if gap.High = strings.Clone(entries.At(i)); gap.High == "" { // which would mean no end
				gap.Low = pastEveryKey
			}
		}
	}
	slices.SortFunc(found, func(a, b placedID) int { return strings.Compare(a.key, b.key) })
	if c.desc {
		slices.Reverse(found)
	}
	for _, row := range found {
		c.take(row.id, c.snapshot.versionAt(row.id))
	}
	c.inPart, c.passed, c.work = false, 0, c.work+keyWork*int(c.snapshot.links)
	c.snapshot.addGap(c.index.number, gap)
}
