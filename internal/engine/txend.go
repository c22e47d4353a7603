package engine

import (
	"context"

	"github.com/worktable/worktable/internal/prefetch"
)

// commit ends a transaction whose callback has succeeded.
func (tx *Tx) commit(ctx context.Context, s *Scratch) (event uint64, err error) {
	if err := tx.checkReferences(s); err != nil {
		return 0, err
	}
	if err := ctx.Err(); err != nil {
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
	tx.publish(s, event)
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
		w.table.gate.inTx.Store(false)
		w.table.gate.Unlock()
	}
	tx.giveTurns()
	for _, w := range tx.used {
		if committed && w.changed {
			w.contents.tidy(s, w.inserted)
		}
	}
}

// prefetchAhead is how many rows early a long loop asks for one.
const prefetchAhead = 8

// removeStale takes out the entries, and frees the links, that the table's rows have no use for now that
// the transaction has ended. If it has committed, the guesses learn of its keys.
func (w *txTable) removeStale(s *Scratch, committed bool) {
	t, c := w.table, w.contents
	contested := w.rivals.any()
	unindex := func(link uint32, stale, kept *version) {
		_ = s.planMoves(c, stale, kept) // both were valid when they were written
		s.removeLost(c, link, contested)
	}
	// Drafts come first: they need the link, which the second loop may free.
	for _, draft := range w.drafts {
		unindex(draft.link, draft.version, c.current.load(draft.link))
	}
	for i := range w.writes.changes {
		if ahead := i + prefetchAhead; ahead < len(w.writes.states) {
			prefetch.Object(w.writes.states[ahead].some)
		}
		change := &w.writes.changes[i]
		stale, kept := change.before, change.after
		if !committed {
			stale, kept = kept, stale
		}
		switch {
		case stale == kept:
		case stale == nil:
			c.guessInserted(s, change.link, kept)
		case change.rekeyed || kept == nil:
			unindex(change.link, stale, kept)
			if committed {
				s.moveGuesses(c, change.link)
			}
		}
		if kept == nil {
			key, _ := s.primaryKey(t, w.writes.states[i].some.row())
			c.removePrimary(key, t.primary.hash(key), change.link)
		}
	}
	if w.inserted > 0 {
		c.links.endTx()
	}
	for _, x := range w.moving {
		x.movesEnded.Add(1)
	}
}

// guessInserted adds the guesses of a row that has been published.
func (c *contents) guessInserted(s *Scratch, link uint32, v *version) {
	for _, x := range c.indexes {
		if !x.guesses.used {
			continue
		}
		if key, ok, _ := x.onlyKey(&s.probe, v.row()); ok {
			x.guesses.add(x.hash(key), link)
		}
	}
}
