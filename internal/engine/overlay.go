package engine

import (
	"math/bits"
	"sync"

	"github.com/worktable/worktable/persist/index"
)

// An overlay turns a txTable into private writes on top of a snapshot. Forks have one, and so do views of
// the past and transactions that have been cancelled.
//
// Such a txTable has contents of its own, which start out empty, and its links are links of those. So all
// that a transaction does to indexes stays private without knowing it. Reads combine the two layers:
//
//   - A row of the snapshot that has not been written is read from the snapshot.
//   - One that has been written is still found through the snapshot's entries, in each index whose fields
//     have stayed the same, and its private version takes its place.
//   - In an index whose fields differ, and in every index for a new row, all its entries are private.
//
// So a write that changes no key touches no index, as in a transaction.
type overlay struct {
	snapshot *snapshot
	past     *txTable // lies between the snapshot and this one, in a fork of a view of the past

	// links has the private link of each row from beneath that has been written. filter has a bit set for
	// each of those, so that a scan rarely asks the map.
	links  map[rowAddress]uint32
	filter []uint64

	built  []sync.Once // by index
	gapsMu sync.Mutex  // readers of a view note gaps side by side
}

// filterBitsPerRow makes at most about one row in 32 ask the map in vain.
const filterBitsPerRow = 32

// newOverlaid returns the part in a table of a transaction that reads from its base.
func newOverlaid(tx *Tx, t *Table) *txTable {
	w := txTablePool.Get().(*txTable)
	w.tx, w.table = tx, t
	w.writes.init()
	w.layOver(tx.base)
	sums := w.committed()
	w.auto, w.revision = sums.auto, w.table.revisionAfter(sums.revision)
	return w
}

// layOver gives w an overlay, and contents whose indexes have yet to be built. When a transaction has been
// cancelled, that is all that its writes need to be read again.
func (w *txTable) layOver(base *viewHold) {
	snap := base.snapshots[w.table.number]
	private := make([]tableIndex, len(snap.contents.indexes))
	w.contents = &contents{table: w.table, indexes: make([]*tableIndex, len(private))}
	for i, x := range snap.contents.indexes {
		private[i].keyPlan = x.keyPlan
		w.contents.indexes[i] = &private[i]
	}
	w.overlay = &overlay{snapshot: snap, past: base.pastOf(w.table), built: make([]sync.Once, len(private))}
	if w.duplicates = (duplicates{}); !w.tx.isFork {
		w.duplicates.built = make([]map[string][]uint32, len(private))
	}
	for _, change := range w.writes.changes {
		if change.before != nil {
			w.overlay.hide(change.before, change.link)
		}
	}
}

// privateIndex returns an index of an overlay, and builds it if this is its first use. Most overlays use few.
func (w *txTable) privateIndex(number int) *tableIndex {
	x := w.contents.indexes[number]
	w.overlay.built[number].Do(func() { w.buildPrivate(x) })
	return x
}

// buildPrivate makes the entries of every private version that a reader can see.
func (w *txTable) buildPrivate(x *tableIndex) {
	backend := string(x.Backend)
	if !index.Named(backend).Ordered { // a hash table has no keys, and private rows are not in a directory
		backend = index.Default(true, x.Width)
	}
	x.use(index.New(backend, x.Width))
	s := borrowScratch()
	defer s.giveBack()
	steps := append([]uint64{latestStep}, w.writes.loops...)
	for i := range w.writes.changes {
		change := &w.writes.changes[i]
		for _, step := range steps {
			v := w.writes.versionAt(i, step)
			if v == nil || !isPrivateIn(x, change.before.row(), v.row()) {
				continue
			}
			keys := &s.primary.Entries
			_ = x.Entries(keys, v.row()) // they were valid when the row was written
			for k := range keys.Len() {
				if held, existed := x.entries.Insert(keys.At(k), change.link); existed && held != change.link {
					w.duplicates.noteBuilt(x.number, keys.At(k), change.link)
				}
			}
		}
	}
}

// planPrivateMoves adapts the planned moves to an overlay, where a row that moves gains all its keys.
func (w *txTable) planPrivateMoves(s *Scratch) {
	for i := range s.moves {
		m := &s.moves[i]
		m.before.Reset()
		m.compare(&w.privateIndex(m.index).keyPlan)
	}
}

// adopt gives a row from beneath a private link, before its first write.
func (w *txTable) adopt(v *version) uint32 {
	link, _ := w.contents.links.takeNew() // memory runs out long before the links do
	w.overlay.hide(v, link)
	return link
}

func (o *overlay) hide(v *version, link uint32) {
	if o.links == nil {
		o.links = map[rowAddress]uint32{}
	}
	row := addressOf(v.row())
	o.links[row] = link
	if filterBitsPerRow*len(o.links) <= 64*len(o.filter) {
		o.mark(row)
		return
	}
	o.filter = make([]uint64, 2<<bits.Len(uint(len(o.links))))
	for row := range o.links {
		o.mark(row)
	}
}

func (o *overlay) bitOf(row rowAddress) (word *uint64, bit uint64) {
	hash := row.hash()
	return &o.filter[hash>>6&uint64(len(o.filter)-1)], 1 << (hash % 64)
}

func (o *overlay) mark(row rowAddress) {
	word, bit := o.bitOf(row)
	*word |= bit
}

// mayHide is true of every row that has a private link, and of a few others. The filter must not be empty.
func (o *overlay) mayHide(row string) bool {
	word, bit := o.bitOf(addressOf(row))
	return *word&bit != 0
}

// lookupBeneath is lookup for a key that a row from beneath has. The link is noLink if that row has not been
// written. The version is nil if it has been deleted or has let go of the key.
func (w *txTable) lookupBeneath(s *Scratch, x *tableIndex, key string, step uint64) (uint32, *version) {
	o := w.overlay
	var v *version
	if o.past != nil {
		_, v = o.past.lookup(s, x, key, latestStep)
	} else {
		v = o.snapshot.lookup(s, x.number, key)
	}
	if v == nil || len(o.links) == 0 || !o.mayHide(v.row()) {
		return noLink, v
	}
	link, written := o.links[addressOf(v.row())]
	if !written {
		return noLink, v
	}
	if v = w.versionAt(link, step); !x.holds(s, v, key) {
		v = nil
	}
	return link, v
}

// isPrivateIn reports whether the private version of a row is found through private entries in an index.
// beneath is the row that it hides, or "" if it is new.
func isPrivateIn(x *tableIndex, beneath, row string) bool {
	return beneath == "" || x.number != 0 && !x.SameFields(beneath, row)
}
