package engine

// A handover gives a unique key's entry to another row.
type handover struct {
	indexKey
	link uint32
}

// prepare does what a publication can do before it takes its locks.
func (w *txTable) prepare() {
	w.changed = w.auto != w.table.auto.Load()
	for i := 0; i < len(w.writes) && !w.changed; i++ {
		w.changed = w.writes[i].before != w.writes[i].after
	}
	for claim, rivals := range w.rivals {
		for _, link := range rivals {
			if w.table.indexes[claim.index].holds(&w.tx.db.scratch, w.versionAt(link, latestStep), claim.key) {
				w.handovers = append(w.handovers, handover{claim, link})
			}
		}
	}
}

// install brings the table up to the commit, which is visible already, and lets go of its lanes.
func (w *txTable) install() {
	t := w.table
	var changes []change
	for i := range w.writes {
		if c := &w.writes[i]; c.before != c.after {
			t.install(c.link, c.before, c.after, w.readers, c.rekeyed)
			if t.watchers > 0 {
				changes = append(changes, change{c.before, c.after})
			}
		}
	}
	// A key that changed hands gets its new link in one step, so it is never missing.
	for _, h := range w.handovers {
		t.indexes[h.index].entries.Set(h.key, h.link)
	}
	if t.plan.Table.Auto {
		t.auto.Store(w.auto)
	}
	t.committing.Store(nil)
	var wake sleepers
	if len(changes) > 0 {
		t.feed.mu.Lock()
		wake = t.feed.push(Commit{many: changes}, t.watchers)
		t.feed.mu.Unlock()
	}
	t.unlockLanes()
	wake.all()
}

// sweep removes the index entries, and frees the links, that the table's rows have no use for now
// that the transaction has committed or rolled back.
func (w *txTable) sweep(s *Scratch, committed bool) {
	t := w.table
	for _, draft := range w.drafts {
		w.unindex(s, draft.link, draft.version)
	}
	for i := range w.writes {
		c := &w.writes[i]
		stale, kept := c.before, c.after
		if !committed {
			stale, kept = kept, stale
		}
		if c.rekeyed || kept == nil {
			w.unindex(s, c.link, stale)
		}
		if kept == nil {
			t.links.give(c.link)
		}
	}
	if w.moving {
		t.movesEnded.Add(1)
	}
}

// unindex removes the entries of stale that the current version of link does not hold.
func (w *txTable) unindex(s *Scratch, link uint32, stale *version) {
	if stale == nil {
		return
	}
	t := w.table
	kept := t.current.load(link)
	_, _ = s.planMoves(t, stale, kept) // both were valid when they were written
	for _, x := range t.indexes[1:] {
		m := &s.moves[x.number]
		for key := range only(&m.before, &m.after) {
			if x.Unique && w.rivals != nil {
				x.deleteOwn(key, link)
			} else {
				x.entries.Delete(key)
			}
		}
	}
	if key, err := s.primaryKey(t, stale.row()); kept == nil && err == nil {
		t.indexes[0].entries.Delete(key)
	}
}
