package engine

import (
	"slices"
	"sort"

	"github.com/worktable/worktable/artfork"
)

// A cursor on an overlay reads a batch from the snapshot as it would without one. Then it puts the private
// versions in the place of those that they hide, and merges in the private entries of the same range.

// readOverlaid is readBatch for the rows that w has after a step.
func (c *Cursor) readOverlaid(w *txTable, step uint64) {
	if !c.skipOverlaidGap(w, step) {
		c.inPart = false
		return
	}
	rest, size := c.rest, c.size
	if past := w.overlay.past; past != nil {
		c.readOverlaid(past, latestStep)
	} else {
		c.readBatch()
	}
	c.rest = rest // a range that is known to be empty beneath may have private entries
	if len(w.writes.changes) == 0 {
		return
	}
	size = max(size, len(c.rows))
	candidates := len(c.rows)
	c.replaceHidden(w, step)
	c.batch.Reset()
	w.privateIndex(c.index.number).ordered.Scan(c.covered(), size, &c.batch)
	if entries := len(c.batch.Links); entries > 0 {
		c.mergePrivate(w, step, entries == size)
		candidates += entries
	}
	if len(c.rows) == 0 && candidates > 0 && step >= w.writes.step {
		w.overlay.gapsMu.Lock()
		defer w.overlay.gapsMu.Unlock()
		w.addGapOf(c)
	}
}

func (c *Cursor) skipOverlaidGap(w *txTable, step uint64) bool {
	w.overlay.gapsMu.Lock()
	defer w.overlay.gapsMu.Unlock()
	return w.gaps == nil || c.skipGaps(&w.gaps[c.index.number], step)
}

// replaceHidden drops the rows that w has written, or replaces them if they keep their place.
func (c *Cursor) replaceHidden(w *txTable, step uint64) {
	o, kept := w.overlay, 0
	if len(o.links) == 0 {
		return
	}
	for i, row := range c.rows {
		if o.mayHide(row) {
			if link, written := o.links[addressOf(row)]; written {
				v := w.versionAt(link, step)
				if v == nil || isPrivateIn(c.index, row, v.row()) {
					continue
				}
				c.rows[i] = v.row()
			}
		}
		if kept != i {
			c.rows[kept] = c.rows[i]
		}
		kept++
	}
	c.rows = slices.Delete(c.rows, kept, len(c.rows))
}

// mergePrivate adds the rows of the private entries in c.batch. If those may not be all in the range that
// the batch has covered, the batch ends with the last of them.
func (c *Cursor) mergePrivate(w *txTable, step uint64, cut bool) {
	beneath, merged := c.rows, c.spareRows[:0]
	mayShare := w.tx.base.mayShare(w.table, c.index.number)
	for i, link := range c.batch.Links {
		key := c.key(i)
		for others := w.duplicates.of(c.index.number, key); ; link, others = others[0], others[1:] {
			if v := c.privateAt(w, step, key, link); v != nil {
				n := c.rowsThrough(beneath, key, len(beneath)/(len(c.batch.Links)-i+1))
				merged, beneath = append(append(merged, beneath[:n]...), v.row()), beneath[n:]
			}
			if len(others) == 0 {
				break
			}
		}
		if mayShare {
			c.sortLastSharers(merged, key)
		}
	}
	if cut {
		last := len(c.batch.Links) - 1
		beneath = beneath[:c.rowsThrough(beneath, c.key(last), 0)]
		c.endBatch(c.batch.Key(last), false)
	}
	merged = append(merged, beneath...)
	clear(c.rows)
	c.rows, c.spareRows = merged, c.rows
}

// privateAt returns the version of a link if it comes at a private entry, and otherwise nil.
func (c *Cursor) privateAt(w *txTable, step uint64, key string, link uint32) *version {
	i := w.writes.find(link)
	if !w.dropped.possible && step >= w.writes.step && c.atEveryEntry() { // so the entry is the latest version's
		return w.writes.changes[i].after
	}
	if v := w.writes.versionAt(i, step); c.comesAt(v, key) && isPrivateIn(c.index, w.writes.changes[i].before.row(), v.row()) {
		return v
	}
	return nil
}

// rowsThrough returns how many of some rows, which are in the walk's order, come at a key or before it.
// It builds the keys of only a few of them, and of fewest if the answer is near the guess.
func (c *Cursor) rowsThrough(rows []string, key string, guess int) int {
	isBeyond := func(i int) bool {
		place := c.placeOf(rows[i])
		return place != key && (place > key) != c.desc
	}
	low, high := 0, guess
	for high < len(rows) && !isBeyond(high) {
		low, high = high+1, 2*high+1
	}
	return low + sort.Search(min(high, len(rows))-low, func(i int) bool { return isBeyond(low + i) })
}

// placeOf returns the key at which one of the walk's rows comes. It is good until the next call.
func (c *Cursor) placeOf(row string) (place string) {
	if c.index.Multi {
		place, _ = c.contents.table.placeOf(&c.scratch, &c.span, row)
	} else {
		place, _, _ = c.index.onlyKey(&c.scratch.probe, row) // a stored row's keys are valid
	}
	return place
}

// seekPrivate is seek for the private entries of w, which may be nil, given what seek has found beneath.
func (c *Cursor) seekPrivate(w *txTable, r artfork.Range, key string, ok bool) (string, bool) {
	for ; w != nil; w = w.overlay.past {
		var first artfork.Batch
		w.privateIndex(c.index.number).ordered.Scan(r, 1, &first)
		if len(first.Links) > 0 && (!ok || (string(first.Key(0)) < key) != r.Desc) {
			key, ok = string(first.Key(0)), true
		}
	}
	return key, ok
}
