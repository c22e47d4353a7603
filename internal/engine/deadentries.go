package engine

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/epochtree"
	"github.com/worktable/worktable/persist/keyplan"
)

// An index holds the entries of the latest state only. An entry that a write takes out while a snapshot still
// sees a version with that key is dead: it moves to a B-tree beside the index, and stays there for as long as
// that version is retained. A query on a snapshot merges the dead entries that it sees with the live ones.
//
// The writer adds a dead entry before it takes out the live one. So a reader that looks at the index first and
// at the B-tree second misses nothing, and never has to sort anything itself.
type deadEntries struct {
	// lastMove is the last epoch in which a retained row may have gained or lost an entry. For a snapshot from
	// then on, there is no dead entry, and a live one whose link has a version is that version's.
	lastMove atomic.Uint64

	mu   sync.RWMutex
	tree epochtree.Tree
	_    [cacheLine]byte
}

// The Value of a deadEntry is a *retained.
type deadEntry = epochtree.Item

// The flags of a retained version settle the race between a writer that adds its dead entries and a snapshot
// that drops it: whichever comes second removes them.
const (
	hasDeadEntries = 1 << iota
	isDropped
)

// moves reports whether a change to a row that was there can take entries from it in an index, or give it any.
func (c *rowChange) moves(x *tableIndex) bool {
	return c.after == nil || x.number > 0 && !x.SameFields(c.before.row(), c.after.row())
}

// noteMoves is part of the publication of a change to a row that has retained versions.
func (c *contents) noteMoves(change *rowChange, epoch uint64) {
	for i, x := range c.indexes {
		if last := &c.dead[i].lastMove; last.Load() != epoch && change.moves(x) {
			last.Store(epoch)
		}
	}
}

// hasMoved reports whether any row that the snapshot sees may have gained or lost an entry of an index.
func (snap *snapshot) hasMoved(index int) bool {
	return snap.contents.dead[index].lastMove.Load() > snap.epoch
}

// keepDeadEntries comes after the publication of a change, and before any of its entries is taken out. Calling it
// again adds nothing.
func (c *contents) keepDeadEntries(change *rowChange) {
	if !change.rekeyed || change.before == nil || change.void() {
		return
	}
	newest := c.past.load(change.link)
	if newest == nil {
		return
	}
	s := borrowScratch()
	defer s.giveBack()
	kept, old := &s.primary.Entries, &s.probe.Entries
	for i, x := range c.indexes {
		if !change.moves(x) {
			continue
		}
		if kept.Reset(); change.after != nil {
			_ = x.Entries(kept, change.after.row()) // a published row's keys are valid
		}
		// Behind a version that needs no new entry, each key has been lost before, and was kept then.
		for r, added := newest, true; r != nil && added; r = r.older.Load() {
			_ = x.Entries(old, r.version.row())
			added = c.dead[i].add(r, old, kept)
			if added && r.flags.Or(hasDeadEntries)&isDropped != 0 {
				c.dead[i].remove(r, old)
			}
		}
	}
}

// add gives a version a dead entry for each of its keys that is not kept, and reports whether any is new.
func (d *deadEntries) add(r *retained, keys, kept *keyplan.Entries) (added bool) {
	for i := range keys.Len() {
		if key := keys.At(i); !kept.Has(key) {
			entry := deadEntry{Key: strings.Clone(key), From: r.from, To: r.to, Value: r}
			d.mu.Lock()
			added = d.tree.Insert(entry) || added
			d.mu.Unlock()
		}
	}
	return added
}

func (d *deadEntries) remove(r *retained, keys *keyplan.Entries) {
	for i := range keys.Len() {
		d.mu.Lock()
		d.tree.Delete(keys.At(i), r.to)
		d.mu.Unlock()
	}
}

// dropDeadEntries removes those of some versions that no snapshot sees any more. None is open, or ever will be,
// at an epoch below oldest, so a B-tree that has nothing later goes whole.
func (c *contents) dropDeadEntries(dropped []*retained, oldest uint64) {
	s := borrowScratch()
	defer s.giveBack()
	for i, x := range c.indexes {
		d := &c.dead[i]
		d.mu.Lock()
		gone := d.tree.End() <= oldest
		if gone {
			d.tree = epochtree.Tree{}
		}
		d.mu.Unlock()
		for j := 0; j < len(dropped) && !gone; j++ {
			_ = x.Entries(&s.probe.Entries, dropped[j].version.row())
			d.remove(dropped[j], &s.probe.Entries)
		}
	}
}

// appendDead adds the first limit dead entries in r that the snapshot sees.
func (snap *snapshot) appendDead(out []deadEntry, index int, r artfork.Range, limit int) []deadEntry {
	if !snap.hasMoved(index) {
		return out
	}
	d := &snap.contents.dead[index]
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.tree.Append(out, &epochtree.Scan{Epoch: snap.epoch, Low: r.Low, High: r.High, Desc: r.Desc, Limit: limit})
}

// findDead returns the version that the snapshot sees under a dead entry, or nil.
func (snap *snapshot) findDead(index int, key string) *retained {
	if !snap.hasMoved(index) {
		return nil
	}
	var one [1]deadEntry
	if found := snap.appendDead(one[:0], index, keyRange(key), 1); len(found) > 0 {
		return found[0].Value.(*retained)
	}
	return nil
}
