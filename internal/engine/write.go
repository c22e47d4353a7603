package engine

// This file has the writes of one row outside a transaction. They hold the stripe of the row's primary
// key, so writes to different keys run at the same time. stage.go explains their steps, and shortwrite.go
// has a short way.

// put commits one row.
func (t *Table) put(s *Scratch, after *version, want *expectation) (Written, error) {
	if t.wantsAutoKey(after.row(), want) {
		return t.putAuto(s, after)
	}
	key, err := s.primaryKey(t, after.row())
	if err != nil {
		return Written{}, err
	}
	done, err := t.write(s, key, t.primary.hash(key), after, want)
	return Written{Revision: done.revision}, t.settle(done, err)
}

// A receipt is how far a single-row write came.
type receipt struct {
	looked   bool // at the table, so that its outcome may depend on commits that are not synced
	revision uint64
}

// settle ends a write, with no lock held.
func (t *Table) settle(done receipt, outcome error) error {
	if !done.looked || outcome == errChanged { //nolint:errorlint // it is never wrapped
		return outcome
	}
	return t.db.settle(roundFor(t.group), outcome)
}

// write commits after, or the row's deletion if that is nil, and leaves the wait for the disk to settle.
func (t *Table) write(s *Scratch, key string, hash uint64, after *version, want *expectation) (receipt, error) {
	if err := t.refuseReentry(key); err != nil {
		return receipt{}, err
	}
	t.claims.yieldTo(key, want.claim)
	stripe := &t.primary.stripes[stripeNumber(hash)]
	stripe.Lock()
	if err := t.passGate(stripe); err != nil {
		return receipt{}, err
	}
	return t.writeAndUnlock(s, stripe, key, hash, after, want)
}

// putAuto takes the next number only once it holds that number's stripe, so neither a transaction
// nor an explicit key can use the number meanwhile.
func (t *Table) putAuto(s *Scratch, v *version) (Written, error) {
	if err := t.refuseReentry(""); err != nil { // no integer key is empty
		return Written{}, err
	}
	for {
		last := t.auto.Load()
		keyed, err := t.withAutoKey(v, last)
		if err != nil {
			return Written{}, err
		}
		key, _ := s.primaryKey(t, keyed.row()) // an integer is always valid
		hash := t.primary.hash(key)
		stripe := &t.primary.stripes[stripeNumber(hash)]
		if !stripe.TryLock() {
			if t.auto.Load() != last {
				continue
			}
			stripe.Lock()
		}
		if err := t.passGate(stripe); err != nil {
			return Written{}, err
		}
		if !t.auto.CompareAndSwap(last, last+1) {
			stripe.Unlock()
			continue
		}
		done, err := t.writeAndUnlock(s, stripe, key, hash, keyed, &expectation{mode: Insert, reserved: last + 1})
		return Written{AutoKey: last + 1, Revision: done.revision}, t.settle(done, err)
	}
}

// writeAndUnlock is a write from the point where it holds its stripe and has passed the gate.
func (t *Table) writeAndUnlock(s *Scratch, stripe *stripe, key string, hash uint64, after *version, want *expectation) (receipt, error) {
	mustBeLocked(&stripe.Mutex)
	t.noteUse()
	c := t.contents.Load()
	s.change[0] = rowChange{after: after, link: noLink}
	change, commit := &s.change[0], tableCommit{contents: c, changes: s.change[:]}
	if after == nil && c.isLarge() {
		c.warmDeleted(s, hashedKey{key, hash})
	}
	if want.mode != Insert { // an insert learns of a duplicate when it adds its entry
		change.link, change.before = c.holder(s, c.indexes[0], key, hash)
	}
	err := t.check(want, key, change.before)
	if err == nil {
		change.after, err = t.inherit(change.before, after)
	}
	if err == nil {
		err = t.commitRow(s, &commit, hashedKey{key, hash})
	}
	if err != nil && want.reserved != 0 {
		t.auto.CompareAndSwap(want.reserved, want.reserved-1)
	}
	stripe.Unlock()
	if err != nil {
		return receipt{looked: true}, err
	}
	t.claims.release(want.claim) // the next Modify of the row can share this one's sync
	t.announce(s, &commit)
	return receipt{true, commit.revision}, nil
}

// commitRow takes a change that has been checked through steps 3 to 6.
func (t *Table) commitRow(s *Scratch, commit *tableCommit, key hashedKey) error {
	c, change := commit.contents, &commit.changes[0]
	if t.keysUseRevision {
		t.revising.Lock()
		defer t.revising.Unlock()
		if err := t.takeRevision(commit); err != nil {
			return err
		}
	}
	if t.plan.Table.Auto && change.before == nil {
		commit.auto = t.plan.AutoValue(change.after.row())
	}
	// A new row is hidden from readers by its stamp, and a deleted one by its absence.
	moving, begun := change.before != nil && change.after != nil, false
	defer func() {
		if begun {
			s.endMoves(c, moving)
		}
	}()
	if err := c.stage(s, key, change, func() { s.beginMoves(c, moving); begun = true }); err != nil {
		return err
	}
	if change.after == nil && c.isLarge() { // finishDelete goes on with these walks, whose misses overlap the commit
		c.addWalksOfMoves(s)
		s.stepWalks()
		s.stepWalks()
	}
	err := t.checkTargets(s, change, nil)
	if err == nil && len(s.taken) > 0 {
		err = t.duplicate(&c.indexes[s.taken[0].index].keyPlan, s.taken[0].key)
	}
	if err == nil {
		err = t.commitStaged(s, commit)
	}
	if err != nil {
		c.unstage(s, key, change)
		return err
	}
	c.keepDeadEntries(change)
	if change.after == nil {
		c.finishDelete(s, key, change.link)
	} else {
		s.removeLost(c, change.link, false)
	}
	return nil
}

// finishDelete is step 6 of a delete. The primary key goes first, since the walk to it has had a head start.
func (c *contents) finishDelete(s *Scratch, key hashedKey, link uint32) {
	s.stepWalks()
	c.indexes[0].removeEntry(key, link)
	s.takeWalks()
	s.removeLost(c, link, false)
	c.links.give(link)
}

// beginMoves locks the unique keys that the planned moves gain or lose.
func (s *Scratch) beginMoves(c *contents, moving bool) {
	for i := range s.moves {
		m := &s.moves[i]
		x := c.indexes[m.index]
		x.lockStripes(m.stripes)
		if moving {
			x.movesBegun.Add(1)
		}
	}
}

func (s *Scratch) endMoves(c *contents, moving bool) {
	for i := range s.moves {
		m := &s.moves[i]
		x := c.indexes[m.index]
		if moving {
			x.movesEnded.Add(1)
		}
		x.unlockStripes(m.stripes)
	}
}

// takeRevision needs revising until the commit is published, so that revisions are logged and become
// visible in their order. One that fails before then has used up none.
func (t *Table) takeRevision(commit *tableCommit) (err error) {
	mustBeLocked(&t.revising)
	change := &commit.changes[0]
	commit.revision = t.nextRevision()
	if t.plan.Table.History > 0 {
		commit.time = t.commitTime()
	}
	change.after, err = t.withRevision(change.after, commit.revision)
	return err
}

// commitStaged is step 5.
func (t *Table) commitStaged(s *Scratch, commit *tableCommit) error {
	if t.revised && !t.keysUseRevision {
		return t.reviseAndPublish(s, commit)
	}
	return t.logAndPublish(s, commit)
}

func (t *Table) reviseAndPublish(s *Scratch, commit *tableCommit) error {
	t.revising.Lock()
	defer t.revising.Unlock()
	if err := t.takeRevision(commit); err != nil {
		return err
	}
	return t.logAndPublish(s, commit)
}

func (t *Table) logAndPublish(s *Scratch, commit *tableCommit) (err error) {
	if t.log != nil {
		s.records = t.appendRecords(s.records, commit)
		if commit.event, err = s.logRecords(t.log); err != nil {
			return t.Errorf("%w", err)
		}
	}
	pause(beforePublication)
	lane := t.laneOf(commit.changes[0].link)
	lane.Lock()
	t.publish(s, commit, commit.contents.outdateSnapshots())
	lane.Unlock()
	pause(afterPublication)
	return nil
}
