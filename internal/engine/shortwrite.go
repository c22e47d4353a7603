package engine

import "github.com/worktable/worktable/internal/prefetch"

// Most updates change no key. Such a write has nothing to stage, validate or clean up, and needs no key to be built.
// It takes the first link that the hash table has for its row, as a point read does, and under the stripe compares
// the two versions. Whatever else it meets, it has changed nothing yet, and goes the long way, in write.go.

// Expect starts to fetch the row that a write with the hash of a primary key would replace. It is only a hint.
func (h *Handle) Expect(hash uint64) {
	c := h.table.contents.Load()
	place := c.indexes[0].hashed.Place(hash)
	if matches := place.Match(hash); matches != 0 {
		prefetch.Object(c.current.load(place.Link(matches, hash)))
	}
}

// replace is put for a write that may find a row. It is not done if the write has to go the long way.
func (t *Table) replace(after *version, want *expectation) (revision uint64, done bool, err error) {
	row := after.row()
	if t.keysUseRevision || t.plan.Table.Auto && t.wantsAutoKey(row, want) {
		return 0, false, nil
	}
	hash, c := t.primary.hashOfRow(row), t.contents.Load()
	place := c.indexes[0].hashed.Place(hash)
	link := place.Link(place.Match(hash), hash)
	change := rowChange{before: c.current.load(link), after: after, link: link}
	if change.before == nil {
		return 0, false, nil
	}
	stripe := &t.primary.stripes[stripeNumber(hash)]
	if !c.lockIfCurrent(stripe, &change) {
		return 0, false, nil
	}
	if !t.plan.SameKeyFields(change.before.row(), row) || !want.takesAnyRow() && !t.mayReplace(want, change.before) {
		stripe.Unlock()
		return 0, false, nil
	}
	if !c.publishUnnoticed(&change) {
		revision, err = c.commitAndUnlock(change, stripe)
		return revision, true, err
	}
	stripe.Unlock()
	if round := roundFor(t.group); round != 0 {
		err = t.db.settle(round, nil)
	}
	return 0, true, err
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

// commitAndUnlock takes a change through steps 5 and 7.
func (c *contents) commitAndUnlock(change rowChange, stripe *stripe) (revision uint64, err error) {
	s := borrowScratch()
	s.change[0] = change
	t, commit := c.table, tableCommit{contents: c, changes: s.change[:]}
	t.noteUse()
	err = t.commitStaged(s, &commit)
	if stripe.Unlock(); err == nil {
		t.announce(s, &commit)
		revision = commit.revision
	}
	s.giveBack()
	return revision, t.db.settle(roundFor(t.group), err)
}
