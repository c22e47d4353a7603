package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A txTable is a transaction's part in one table.
//
// New versions stay private until the commit, but their index entries go straight into the table's
// own indexes, where other readers pass over them, and none comes out before the end. So the
// transaction reads its own writes through the same trees as everyone else.
type txTable struct {
	// pinned keeps it from ever being recycled. It is set by whatever may outlast the transaction: a point
	// read that looks at its rows while they are being published, or an operation that calls the user's code.
	pinned atomic.Bool
	txState
}

// txState is what starts afresh with each transaction.
type txState struct {
	tx       *Tx
	table    *Table
	contents *contents

	writes writeSet
	txCounters
	txEntries
	txPublication
}

// txCounters is what the table's counters will be after the commit.
type txCounters struct {
	added, inserted int // rows: less those deleted, and all that asked for a link
	auto            uint64
	revision        uint64 // that the transaction's rows get
}

// txEntries is what a transaction has done to the indexes.
type txEntries struct {
	rivals rivals
	drafts []linkedRow   // replaced private versions that had entries of their own
	gaps   []gaps        // by index, once a loop has come across an entry that was let go of
	moving []*tableIndex // in whose movesBegun it is counted
}

// txPublication is filled in by the commit.
type txPublication struct {
	commit   tableCommit
	changed  bool
	readers  *snapshot
	restored *Counters // set by ReplaceAll
}

type linkedRow struct {
	link    uint32
	version *version
}

// A txTable is half of what a small transaction would allocate, and the garbage collector is what keeps
// transactions on different tables from scaling.
var txTablePool = sync.Pool{New: func() any { return new(txTable) }}

// newTxTable needs the gate.
func newTxTable(tx *Tx, t *Table) *txTable {
	mustBeLocked(&t.gate.Mutex)
	w := txTablePool.Get().(*txTable)
	w.tx, w.table, w.contents = tx, t, t.contents.Load()
	w.auto, w.revision = t.auto.Load(), t.revision+1
	w.writes.init()
	return w
}

// recycle comes last in a transaction. A loop that was left open, as iter.Pull can, still needs w.
func (w *txTable) recycle() {
	if !w.pinned.Load() && len(w.writes.loops) == 0 {
		w.txState = txState{}
		txTablePool.Put(w)
	}
}

func (w *txTable) totals() totals {
	sums := totals{w.table.rowCount() + w.added, w.auto, w.table.revision}
	if w.table.revised && w.writes.changed > 0 {
		sums.revision = w.revision
	}
	return sums
}

// versionAt returns the version of link after the given number of writes.
func (w *txTable) versionAt(link uint32, step uint64) *version {
	if i := w.writes.find(link); i >= 0 {
		return w.writes.versionAt(i, step)
	}
	return w.contents.current.load(link)
}

// lookup returns the version with a unique key. If there is none but the key has an entry, it returns
// that entry's link, and otherwise noLink.
func (w *txTable) lookup(s *Scratch, x *tableIndex, key string, step uint64) (uint32, *version) {
	if link := x.guesses.find(x.hash(key)); link != noLink {
		if v := w.versionAt(link, step); x.holds(s, v, key) {
			return link, v
		}
	}
	if link, ok := x.entries.Get(key); ok {
		return w.owner(s, x, key, link, step)
	}
	return noLink, nil
}

// owner returns the version that holds a key whose entry has the given link, and that version's link.
func (w *txTable) owner(s *Scratch, x *tableIndex, key string, link uint32, step uint64) (uint32, *version) {
	if v := w.versionAt(link, step); x.holds(s, v, key) {
		return link, v
	}
	for _, rival := range w.rivals.of(x.number, key) {
		if v := w.versionAt(rival, step); x.holds(s, v, key) {
			return rival, v
		}
	}
	return link, nil
}

// put leaves the check of unique secondary keys to checkContested, and that of references to the commit.
func (w *txTable) put(s *Scratch, v *version, want *expectation) (written Written, err error) {
	t := w.table
	if t.wantsAutoKey(v.row(), want) {
		written.AutoKey = w.auto + 1
		v, err = t.withAutoKey(v, w.auto)
	}
	if err == nil && t.revised && !want.verbatim {
		written.Revision = w.revision
		v, err = t.withRevision(v, w.revision)
	}
	if err != nil {
		return Written{}, err
	}
	if _, err := w.store(s, v, want); err != nil {
		return Written{}, err
	}
	return written, nil
}

// store is put for a version that is complete. It returns the row's link.
func (w *txTable) store(s *Scratch, v *version, want *expectation) (uint32, error) {
	t, c := w.table, w.contents
	key, err := s.primaryKey(t, v.row())
	if err != nil {
		return 0, err
	}
	// A row keeps its link through a delete and an insert, so entries that end in its key never move.
	link, before := w.lookup(s, c.indexes[0], key, latestStep)
	if err := t.check(want, key, before); err != nil {
		return 0, err
	}
	switch {
	case w.restored != nil && before.row() == v.row():
		return link, nil
	case w.restored == nil && w.tx.bytes+int64(v.size)-w.sizeSoFar(link) > wal.MaxCommit:
		return 0, t.Errorf("the commit is %w: the limit is %d bytes", errs.ErrTooLarge, wal.MaxCommit)
	}
	isNew := link == noLink
	if isNew {
		if w.inserted == 0 {
			c.links.beginTx()
		}
		w.inserted++
		if link, err = c.addPrimary(key); err != nil {
			return 0, err
		}
	}
	if err := w.set(s, link, before, v); err != nil {
		if isNew {
			c.removePrimary(key, t.primary.hash(key), link)
		}
		return 0, err
	}
	if t.plan.Table.Auto {
		w.auto = max(w.auto, t.plan.AutoValue(v.row()))
	}
	if t.revised && want.verbatim {
		w.revision = max(w.revision, t.revisionOf(v.row()))
	}
	return link, nil
}

func (w *txTable) sizeSoFar(link uint32) int64 {
	if link == noLink {
		return 0
	}
	return w.writes.size(w.writes.find(link))
}

// remove leaves the rows that refer to this one to cascade.
func (w *txTable) remove(s *Scratch, key string, want *expectation) error {
	link, before := w.lookup(s, w.contents.indexes[0], key, latestStep)
	if err := w.table.check(want, key, before); err != nil || before == nil {
		return err
	}
	return w.set(s, link, before, nil)
}

// set replaces the transaction's version of link. On an error it has changed nothing.
func (w *txTable) set(s *Scratch, link uint32, before, after *version) error {
	c := w.contents
	at := w.writes.find(link)
	wasPublished := at < 0 && before != nil || at >= 0 && w.writes.changes[at].before != nil
	// A delete gains no entry, and finds those that it loses when the transaction ends.
	s.moves, s.taken = s.moves[:0], s.taken[:0]
	if after != nil {
		if err := s.planMoves(c, before, after); err != nil {
			return err
		}
		// Readers pass over a new row by its stamp, unless it has had other keys too.
		if wasPublished || at >= 0 {
			w.beginMoves(s)
		}
		if err := s.addEntries(c, link); err != nil {
			return err
		}
	}

	w.tx.undo.note(w, link, before)
	w.tx.bytes -= w.writes.size(at)
	change := w.writes.write(at, link, before, after)
	if !change.void() {
		w.tx.bytes += int64(len(after.row()))
	}
	if rekeyed := len(s.moves) > 0 || after == nil; rekeyed {
		change.rekeyed = true
		if before != nil && before != change.before {
			w.drafts = append(w.drafts, linkedRow{link, before})
		}
	}
	if before != nil {
		w.added--
	}
	if after != nil {
		w.added++
		w.fillGaps(s, before == nil, after)
	}
	for _, e := range s.taken {
		w.contest(s, e, link)
	}
	return nil
}

func (w *txTable) beginMoves(s *Scratch) {
	for i := range s.moves {
		if x := w.contents.indexes[s.moves[i].index]; !slices.Contains(w.moving, x) {
			w.moving = append(w.moving, x)
			x.movesBegun.Add(1)
		}
	}
}

// fillGaps takes the keys that a write has gained out of the ranges that were known to be empty.
func (w *txTable) fillGaps(s *Scratch, isNew bool, after *version) {
	if w.gaps == nil {
		return
	}
	if isNew {
		key, _, _ := w.table.primary.onlyKey(&s.probe, after.row())
		w.gaps[0].occupy(key)
	}
	for i := range s.moves {
		m := &s.moves[i]
		for key := range m.gained() {
			w.gaps[m.index].occupy(key)
		}
	}
}
