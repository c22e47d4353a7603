package engine

// commit ends a transaction whose callback has succeeded.
func (tx *Tx) commit(s *Scratch) (event uint64, err error) {
	if err := tx.checkReferences(s); err != nil {
		return 0, err
	}
	if err := tx.ctx.Err(); err != nil {
		return 0, err
	}
	for _, w := range tx.used {
		w.prepare(s)
		if w.changed && w.table.log != nil {
			s.records = w.table.appendRecords(s.records, &w.commit)
		}
	}
	if event, err = s.logRecords(tx.db.log); err != nil {
		return 0, err
	}
	pause(beforePublication)
	published := tx.holdBack()
	tx.publish(s, event)
	published()
	pause(afterPublication)
	return event, nil
}

// prepare does what a publication can do before it takes its locks.
func (w *txTable) prepare(s *Scratch) {
	t := w.table
	w.commit = tableCommit{contents: w.contents, changes: w.writes.changes}
	if w.auto > t.auto.Load() {
		w.commit.auto = w.auto
	}
	rows := w.writes.changed > 0
	if rows && t.revised {
		w.commit.revision = w.revision
	}
	w.changed = rows || w.commit.auto != 0 || w.restored != nil
	w.rivals.findHandovers(s, w)
}

// publish makes every change visible at one instant. Snapshots wait at the lanes. Point reads do not
// wait: from that instant until the directories have caught up, they read the transaction's rows.
func (tx *Tx) publish(s *Scratch, event uint64) {
	// All of these come before any lane, as they do for a view.
	for _, w := range tx.used {
		if w.changed {
			w.table.publishing.Lock()
		}
	}
	for _, w := range tx.used {
		if w.changed {
			w.table.lockLanes()
			w.readers = w.contents.outdateSnapshots()
			w.contents.committing.Store(w)
			w.contents.commitSeq.Add(1)
		}
	}
	pause(afterAnnouncement)
	tx.visible.Store(true)
	pause(afterCommitInstant)
	for _, w := range tx.used {
		if w.changed {
			w.install(s, event)
		}
	}
}

// install brings the table up to the commit, which is visible already, and lets go of its lanes.
func (w *txTable) install(s *Scratch, event uint64) {
	t, c := w.table, w.contents
	if t.log != nil {
		w.commit.event = event
	}
	if w.restored != nil {
		w.publishRestored(s)
	} else {
		t.publish(s, &w.commit, w.readers)
	}
	// A key that changed hands gets its new link in one step, so it is never missing.
	for _, e := range w.rivals.handovers {
		c.indexes[e.index].entries.Set(e.key, e.link)
	}
	if w.inserted > 0 {
		c.links.endTx()
	}
	c.committing.Store(nil)
	t.unlockLanes()
	t.publishing.Unlock()
}

// finish follows a commit or a rollback, and lets go of every lock.
func (tx *Tx) finish(s *Scratch) {
	tx.ended.Store(true)
	committed := tx.visible.Load()
	for _, w := range tx.used {
		if committed && w.changed {
			w.table.announce(s, &w.commit)
		}
	}
	for _, w := range tx.used {
		w.removeStale(s, committed)
		w.table.gate.holder.Store(nil)
		w.table.gate.Unlock()
	}
	tx.giveTurns()
	for _, w := range tx.used {
		if committed && w.changed {
			w.contents.tidy(s, w.inserted)
		}
	}
}
