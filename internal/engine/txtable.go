package engine

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A txTable is a transaction's part in one table.
//
// New versions stay private until the commit, but their index entries go straight into the table's
// own indexes, where other readers pass over them. So the transaction reads its own writes through
// the same trees as everyone else. One that holds no locks has indexes of its own; see overlay.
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
	overlay  *overlay // nil while the transaction holds the table's gate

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
	duplicates duplicates
	dropped    droppedEntries
	gaps       []gaps        // by index, once a loop has come across an entry that was let go of
	moving     []*tableIndex // in whose movesBegun it is counted
}

// txPublication is filled in by the commit.
type txPublication struct {
	commit   tableCommit
	changed  bool
	early    bool // it gives readers an early snapshot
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
	w.auto, w.revision = t.auto.Load(), t.nextRevision()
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

// committed returns the table's counters without the transaction's writes.
func (w *txTable) committed() totals {
	switch o := w.overlay; {
	case o == nil:
		return w.table.totalsLocked()
	case o.past != nil:
		return o.past.pastTotals()
	default:
		return o.snapshot.totals
	}
}

// pastTotals is totals for the overlay of a view of the past.
func (w *txTable) pastTotals() totals {
	return totals{rows: w.overlay.snapshot.rows + w.added, auto: w.auto, revision: w.revision}
}

func (w *txTable) totals() totals {
	sums := w.committed()
	sums.rows, sums.auto = sums.rows+w.added, w.auto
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

// lookup returns the version with a unique key, and its link. If there is none but the key has an entry, it
// returns that entry's link, and otherwise noLink. In an overlay, a row has noLink until it is written.
func (w *txTable) lookup(s *Scratch, x *tableIndex, key string, step uint64) (link uint32, v *version) {
	if w.overlay != nil {
		if link, v = w.lookupBeneath(s, x, key, step); v != nil || link != noLink && x.number == 0 {
			return link, v
		}
		if len(w.writes.changes) == 0 {
			return noLink, nil
		}
		x = w.privateIndex(x.number)
	} else if x.hashed != nil {
		hasEntry := false
		for link := range x.hashed.Links(x.hash(key)) {
			if v := w.versionAt(link, step); x.holds(s, v, key) {
				return link, v
			}
			hasEntry = true
		}
		if !hasEntry {
			return noLink, nil
		}
	}
	if link, ok := x.entryOf(key); ok {
		return w.owner(s, x, key, link, step)
	}
	return noLink, nil
}

// owner returns the version that holds a key whose entry has the given link, and that version's link.
func (w *txTable) owner(s *Scratch, x *tableIndex, key string, link uint32, step uint64) (uint32, *version) {
	if v := w.versionAt(link, step); x.holds(s, v, key) {
		return link, v
	}
	for _, other := range w.duplicates.of(x.number, key) {
		if v := w.versionAt(other, step); x.holds(s, v, key) {
			return other, v
		}
	}
	return link, nil
}

// put leaves the check of unique secondary keys to checkUnique, and that of references to the commit.
func (w *txTable) put(s *Scratch, v *version, want *expectation) (Written, error) {
	v, written, err := w.complete(v, want)
	if err != nil {
		return Written{}, err
	}
	if _, err := w.store(s, v, want); err != nil {
		return Written{}, err
	}
	return written, nil
}

// complete fills in a version's automatic key and revision, for store.
func (w *txTable) complete(v *version, want *expectation) (_ *version, written Written, err error) {
	t := w.table
	if t.wantsAutoKey(v.row(), want) {
		written.AutoKey = w.auto + 1
		v, err = t.withAutoKey(v, w.auto)
	}
	if err == nil && t.revised && !want.verbatim {
		written.Revision = w.revision
		v, err = t.withRevision(v, w.revision)
	}
	return v, written, err
}

// store is put for a version that is complete. It returns the row's link.
func (w *txTable) store(s *Scratch, v *version, want *expectation) (uint32, error) {
	t := w.table
	key, err := s.primaryKey(t, v.row())
	if err != nil {
		return 0, err
	}
	link, before, err := w.find(s, key, want)
	if err == nil {
		v, err = t.inherit(before, v)
	}
	switch {
	case err != nil:
		return 0, err
	case w.restored != nil && before.row() == v.row():
		return link, nil
	case w.restored == nil && w.tx.bytes+int64(v.size)-w.sizeSoFar(link) > wal.MaxCommit:
		return 0, t.Errorf("the commit is %w: the limit is %d bytes", errs.ErrTooLarge, wal.MaxCommit)
	}
	if link, err = w.apply(s, t.primary.withHash(key), rowChange{link: link, before: before, after: v}); err != nil {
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

// find returns the row that a write is about to replace, if that is as the write expects. A row keeps its
// link through a delete and an insert, so entries that end in its key never move.
func (w *txTable) find(s *Scratch, key string, want *expectation) (uint32, *version, error) {
	if w.tx.inModify && want != unconditionally {
		if err := w.table.refuseOwnRow(key); err != nil {
			return 0, nil, err
		}
	}
	link, before := w.lookup(s, w.contents.indexes[0], key, latestStep)
	return link, before, w.table.check(want, key, before)
}

func (w *txTable) sizeSoFar(link uint32) int64 {
	if link == noLink {
		return 0
	}
	return w.writes.size(w.writes.find(link))
}

// remove leaves the rows that refer to this one to cascade.
func (w *txTable) remove(s *Scratch, key string, want *expectation) error {
	link, before, err := w.find(s, key, want)
	if err != nil || before == nil {
		return err
	}
	return w.set(s, link, before, nil)
}

// set replaces the transaction's version of a row that lookup has found. On an error it has changed nothing.
func (w *txTable) set(s *Scratch, link uint32, before, after *version) error {
	_, err := w.apply(s, hashedKey{}, rowChange{link: link, before: before, after: after})
	return err
}

// apply stages a change and records it, and returns its link. It needs the key only for a new row.
func (w *txTable) apply(s *Scratch, key hashedKey, change rowChange) (uint32, error) {
	c, at := w.contents, -1
	switch {
	case change.link != noLink:
		at = w.writes.find(change.link)
	case change.before != nil:
		change.link = w.adopt(change.before)
		at = w.writes.add(change.link, change.before)
	case w.overlay != nil:
		w.privateIndex(0)
	default:
		if w.inserted == 0 {
			c.links.beginTx()
		}
		w.inserted++
	}
	replacesPrivate := at >= 0 && change.before != w.writes.changes[at].before
	if change.after == nil && !replacesPrivate {
		// This gains no entry, and the committed version's have to stay until the transaction ends.
		s.moves, s.taken, change.rekeyed = s.moves[:0], s.taken[:0], true
	} else if err := c.stage(s, key, &change, func() {
		if replacesPrivate {
			w.dropped.note(s, change.link)
		}
		switch {
		case w.overlay != nil:
			w.planPrivateMoves(s)
		case change.before != nil || at >= 0: // readers pass over a new row by its stamp, unless it has had other keys too
			w.beginMoves(s)
		}
	}); err != nil {
		return 0, err
	}
	w.record(s, at, change)
	return change.link, nil
}

// record makes a staged change part of the transaction. at is its link's position among the writes, or -1.
func (w *txTable) record(s *Scratch, at int, change rowChange) {
	w.tx.undo.note(w, change.link, change.before)
	w.tx.bytes -= w.writes.size(at)
	net := w.writes.write(at, change.link, change.before, change.after)
	net.rekeyed = net.rekeyed || change.rekeyed
	if !net.void() {
		w.tx.bytes += int64(len(change.after.row()))
	}
	if change.before != nil {
		w.added--
	}
	if net.before == nil && net.after == nil {
		if w.writes.goneKeys == nil {
			w.writes.goneKeys = map[uint32]string{}
		}
		key, _, _ := w.table.primary.onlyKey(&s.probe, change.before.row())
		w.writes.goneKeys[change.link] = strings.Clone(key)
	}
	if change.after != nil {
		w.added++
		w.fillGaps(s, change.before == nil, change.after)
	}
	for _, e := range s.taken {
		w.noteDuplicate(s, e, change.link)
	}
	if w.overlay != nil {
		w.noteDuplicatesBeneath(s)
	}
}

// keyOf returns the primary key of one of the transaction's changes. It is good until s makes another.
func (w *txTable) keyOf(s *Scratch, change *rowChange) string {
	v := cmp.Or(change.before, change.after)
	if v == nil {
		return w.writes.goneKeys[change.link]
	}
	key, _ := s.primaryKey(w.table, v.row()) // it was valid when it was written
	return key
}

func (w *txTable) beginMoves(s *Scratch) {
	for i := range s.moves {
		if x := w.contents.indexes[s.moves[i].index]; !slices.Contains(w.moving, x) {
			w.moving = append(w.moving, x)
			x.movesBegun.Add(1)
		}
	}
}

// fillGaps takes a written row's keys out of the ranges that were known to be empty. That includes those that
// it had before, since a row that loses one of them may now come at another.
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
		for k := range m.after.Len() {
			key := m.after.At(k)
			w.gaps[m.index].occupy(key)
		}
	}
}
