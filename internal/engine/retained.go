package engine

import "sync/atomic"

// A retained version was replaced while a snapshot could see it. It lies on the chain of its link, and in the heap
// of the newest snapshot that sees it. All but older and flags need the link's lane.
type retained struct {
	version  *version
	from, to uint64 // seen by snapshots with from <= epoch < to
	older    atomic.Pointer[retained]
	newer    *retained
	link     uint32
	flags    atomic.Uint32

	child, sibling *retained
}

// The versions that a snapshot keeps are a pairing heap, with the latest from on top. So when it closes, it finds
// those that the next older snapshot cannot see without looking at the others, and hands those over in one step.

// meld joins two heaps. Either may be nil.
func meld(a, b *retained) *retained {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case a.from < b.from:
		a, b = b, a
	}
	b.sibling, a.child = a.child, b
	return a
}

// withoutTop returns the rest of a heap.
func (r *retained) withoutTop() (rest *retained) {
	var pairs *retained
	for a := r.child; a != nil; {
		b, next := a.sibling, (*retained)(nil)
		if b != nil {
			next, b.sibling = b.sibling, nil
		}
		a.sibling = nil
		pair := meld(a, b)
		pair.sibling, pairs, a = pairs, pair, next
	}
	for pairs != nil {
		pair := pairs
		pairs, pair.sibling = pair.sibling, nil
		rest = meld(rest, pair)
	}
	return rest
}

// takeAny is quicker than withoutTop, for a heap that is to be emptied. The rest is no longer in order.
func (r *retained) takeAny() (taken, rest *retained) {
	for r.child != nil {
		child := r.child
		r.child, child.sibling = child.sibling, r
		r = child
	}
	return r, r.sibling
}

// retain keeps the version that a change replaces, if a snapshot can see it.
func (c *contents) retain(change *rowChange, readers *snapshot) {
	t, v, link := c.table, change.before, change.link
	if readers.epoch >= v.stamp {
		lane, head := t.laneNumber(link), c.past.slot(link)
		r := &retained{version: v, from: v.stamp, to: t.epoch, link: link}
		if older := head.Load(); older != nil {
			r.older.Store(older)
			older.newer = r
		}
		head.Store(r)
		readers.kept[lane] = meld(readers.kept[lane], r)
		t.lanes[lane].retained++
	}
	if change.rekeyed && c.past.load(link) != nil {
		c.noteMoves(change, t.epoch)
	}
}

// releaseStep is how many versions are let go under one hold of a lane.
const releaseStep = 256

// passOn drops some of what a closed snapshot has kept and the next older one cannot see. Once there is no more
// of that, it hands over the rest. oldest is as for dropDeadEntries.
func (snap *snapshot) passOn(number int, oldest uint64) (dropped int) {
	c := snap.contents
	lane := &c.table.lanes[number]
	var few [8]*retained
	withDeadEntries := few[:0]
	lane.Lock()
	heir := snap.older
	for heir != nil && heir.unlisted {
		heir = heir.older
	}
	kept := snap.kept[number]
	for ; kept != nil && dropped < releaseStep; dropped++ {
		pause(atKeptVersion)
		r := kept
		if heir == nil {
			r, kept = kept.takeAny()
		} else if heir.epoch >= r.from {
			heir.kept[number], kept = meld(heir.kept[number], kept), nil
			break
		} else {
			kept = r.withoutTop()
		}
		c.unchain(r)
		if r.flags.Or(isDropped)&hasDeadEntries != 0 {
			withDeadEntries = append(withDeadEntries, r)
		}
	}
	snap.kept[number] = kept
	lane.retained -= dropped
	lane.Unlock()
	if len(withDeadEntries) > 0 {
		c.dropDeadEntries(withDeadEntries, oldest)
	}
	return dropped
}

// unchain leaves r.older as it is, for a reader that has come as far as r.
func (c *contents) unchain(r *retained) {
	older := r.older.Load()
	if older != nil {
		older.newer = r.newer
	}
	if r.newer != nil {
		r.newer.older.Store(older)
	} else {
		c.past.slot(r.link).Store(older)
	}
	r.newer, r.child, r.sibling = nil, nil, nil
}

// retainedCount needs every lane.
func (t *Table) retainedCount() (n int) {
	t.mustHoldLanes()
	for i := range t.lanes {
		n += t.lanes[i].retained
	}
	return n
}
