package engine

import "github.com/worktable/worktable/internal/prefetch"

// Most updates change no key. Such a write has nothing to stage, validate or clean up, and needs no key to be built.
// It takes the first link that the hash table has for its row, as a point read does, and under the stripe compares
// the two versions. Whatever else it meets, it has changed nothing yet, and goes the long way, in write.go.

// replace is put for a write that may find a row.
func (t *Table) replace(s *Scratch, row string, want *expectation) (Written, error) {
	hash, c := t.primary.hashOfRow(&s.primary, row), t.contents.Load()
	place := c.indexes[0].hashed.Place(hash)
	link := place.Link(place.Match(hash), hash)
	change := rowChange{before: c.current.load(link), link: link}
	prefetch.Object(change.before) // the wait overlaps all up to the comparison
	if change.before == nil || t.keysUseRevision || t.plan.Carrier != nil {
		return t.put(s, row, nil, want)
	}
	change.after = newVersion(row)
	stripe := &t.primary.stripes[stripeNumber(hash)]
	if t.wantsAutoKey(row, want) || !c.lockIfCurrent(stripe, &change) {
		return t.put(s, row, change.after, want)
	}
	if !t.plan.SameKeyFields(change.before.row(), row) || !t.mayReplace(want, change.before) {
		stripe.Unlock()
		return t.put(s, row, change.after, want)
	}
	if !c.publishUnnoticed(&change) {
		s.change[0] = change
		return c.commitAndUnlock(s, stripe)
	}
	stripe.Unlock()
	return Written{}, t.db.settle(roundFor(t.group), nil)
}

// lockIfCurrent takes a stripe and passes the gate, unless the version that a change replaces has gone, or the
// write may have to wait for more than the stripe.
func (c *contents) lockIfCurrent(stripe *stripe, change *rowChange) bool {
	t := c.table
	if t.claims.exist() || mayBeBusy() {
		return false
	}
	pause(afterGuess)
	stripe.Lock()
	if t.gated.Load() || t.contents.Load() != c || c.current.load(change.link) != change.before {
		stripe.Unlock()
		return false
	}
	return true
}

// publishUnnoticed is all of commit.go for a change that only readers need to learn of. It does nothing, and
// returns false, for any other.
func (c *contents) publishUnnoticed(change *rowChange) bool {
	t := c.table
	if t.log != nil || t.revised || t.concernsSweeper() || !t.direct() {
		return false
	}
	lane := t.laneOf(change.link)
	lane.Lock()
	unnoticed := t.listeners.count == 0
	if unnoticed {
		readers := c.outdateSnapshots()
		t.noteRound()
		c.install(lane, change, readers)
		lane.commits++
	}
	lane.Unlock()
	return unnoticed
}

// commitAndUnlock takes s.change through steps 5 and 7.
func (c *contents) commitAndUnlock(s *Scratch, stripe *stripe) (Written, error) {
	t, commit := c.table, tableCommit{contents: c, changes: s.change[:]}
	t.noteUse()
	err := t.commitStaged(s, &commit)
	stripe.Unlock()
	if err != nil {
		return Written{}, t.db.settle(roundFor(t.group), err)
	}
	t.announce(s, &commit)
	return Written{Revision: commit.revision}, t.db.settle(roundFor(t.group), nil)
}
