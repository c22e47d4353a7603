package engine

// The write protocol
//
// Every write of a row, alone or in a transaction, takes the same steps. They rest on one rule: an index
// entry is only a candidate, which a reader checks against the row that it leads to. So an entry can go in
// before its row is visible, and come out after the row has let go of the key, and readers need no lock.
//
//  1. Exclude. A single-row write locks the stripe of its primary key and passes the table's gate. A
//     transaction has closed that gate, and so has the table to itself.
//  2. Check. The write finds the row that has its key, and tests what it expects of it (rules.go).
//  3. Stage. It adds the entries that the new version has and the old one lacks. A new row gets its link.
//     Nothing is visible yet, and if anything fails from here on, those entries are taken out again.
//  4. Validate. A unique key whose entry was there already is a duplicate, and every row that the new
//     version refers to must exist.
//  5. Commit. The change is queued in the log, and then published by storing the version in the directory
//     (commit.go). In that order, any write that has seen the change is logged after it.
//  6. Clean up. The entries that only the old version had come out. A deleted row's link is freed last,
//     since it can be reused at once.
//  7. Settle. With no lock held, the writer waits until its commit is on disk and shown to readers (shown.go).
//
// A single-row write takes these steps in one go (write.go). From step 3 to step 6 it also holds the stripes
// of the other unique keys that it gains or loses, so an entry that it finds there is never a stale one.
//
// A transaction takes steps 2 and 3 for each write, and keeps the new version private (txtable.go). It
// checks unique keys at the end of each call, so that one call can trade them between rows. It checks
// references and takes the remaining steps for all its writes together, when it commits (txend.go).

// stage is step 3. If the change has no link, it is the insertion of a row with the given primary key. It
// leaves the moves in s, and calls planned before it carries them out. On an error it has changed nothing.
func (c *contents) stage(s *Scratch, key hashedKey, change *rowChange, planned func()) (err error) {
	if err := s.planMoves(c, change.before, change.after); err != nil {
		return err
	}
	isNew := change.link == noLink
	if change.after != nil && c.isLarge() {
		if isNew {
			s.addWalk(c.indexes[0], key)
		}
		c.addWalksOfMoves(s)
		s.takeWalks()
	}
	if isNew {
		if change.link, err = c.addPrimary(s, key); err != nil {
			return err
		}
	}
	change.rekeyed = len(s.moves) > 0 || change.after == nil
	planned()
	err = s.addEntries(c, change.link)
	if err != nil && isNew {
		c.removePrimary(key, change.link)
	}
	return err
}

// unstage takes back a stage that has succeeded.
func (c *contents) unstage(s *Scratch, key hashedKey, change *rowChange) {
	s.removeAdded(c)
	if change.before == nil {
		c.removePrimary(key, change.link)
	}
}
