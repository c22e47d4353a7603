package engine

import "github.com/worktable/worktable/internal/prefetch"

// Most updates change no key. Such a write has nothing to stage, validate or clean up, so it can check the row
// before it takes any lock: versions never change, and under the stripe it has only to see that the same one is
// still current. Whatever else it meets, it has changed nothing yet, and goes the long way, in write.go.

// replace is put for a write that may find a row.
func (t *Table) replace(s *Scratch, row, key string, hash uint64, want *expectation) (Written, error) {
	c, change := t.contents.Load(), &s.change[0]
	c.guessChange(change, row, hash)
	stripe := &t.primary.stripes[stripeNumber(hash)]
	if !t.keepsKeys(change) || want.isConditional() && t.check(want, key, change.before) != nil || !c.lockIfCurrent(stripe, change) {
		return t.putVersion(s, key, hash, change.after, want)
	}
	commit := tableCommit{contents: c, changes: s.change[:]}
	err := t.commitStaged(s, &commit)
	stripe.Unlock()
	if err != nil {
		return Written{}, t.db.settle(roundFor(t.group), err)
	}
	t.announce(s, &commit)
	return Written{Revision: commit.revision}, t.db.settle(roundFor(t.group), nil)
}

// guessChange has row replace whatever the first slot that matches its hash leads to.
func (c *contents) guessChange(change *rowChange, row string, hash uint64) {
	place := c.indexes[0].hashed.Place(hash)
	change.link, change.rekeyed = place.Link(place.Match(hash), hash), false
	change.before = c.current.load(change.link)
	prefetch.Object(change.before) // the wait overlaps that for the new version's memory
	change.after = c.table.versionOf(row)
}

// keepsKeys reports whether the two versions are known to be of one row, with the same entries once the new one
// is committed.
func (t *Table) keepsKeys(change *rowChange) bool {
	return change.before != nil && !t.keysUseRevision && t.plan.Carrier == nil &&
		t.plan.SameKeyFields(change.before.row(), change.after.row())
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
	t.noteUse()
	return true
}
