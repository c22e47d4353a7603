package engine

import (
	"math"
	"slices"
	"strings"

	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A txTable is what a transaction has done to one table.
//
// New versions stay private until the commit, but their index entries go straight into the table's
// own indexes, where other readers pass over them, and none comes out before the end. So the
// transaction reads its own writes through the same trees as everyone else.
type txTable struct {
	tx    *Tx
	table *Table
	next  *txTable

	writes    []txWrite // one per link
	fewWrites [4]txWrite
	byLink    map[uint32]int // made once there are too many writes to search
	added     int            // rows, less those deleted
	auto      uint64

	// rivals holds the further links that have claimed a unique key whose entry was taken.
	rivals    map[indexKey][]uint32
	contested []indexKey  // rivals that the operation under way has to settle
	drafts    []linkedRow // replaced private versions that had entries of their own
	undo      []linkedRow // what the operation under way has replaced
	undoing   bool        // an operation that can fail is under way
	step      uint64      // counts writes, so that a loop does not see those made in its body
	loops     []uint64    // the step at which each open loop began, in ascending order
	vacated   []vacated   // by index, once a loop has come across a vacated entry
	moving    bool        // counted in the table's movesBegun

	changed   bool
	handovers []handover
	readers   *snapshot
}

type txWrite struct {
	before, after *version
	earlier       *txWrite // kept while a loop may need it
	step          uint64
	link          uint32
	rekeyed       bool // some version of the row has differed in a key
}

type indexKey struct {
	index int
	key   string
}

type linkedRow struct {
	link    uint32
	version *version
}

const (
	latestStep     = math.MaxUint64
	searchedWrites = 16
)

func (w *txTable) find(link uint32) *txWrite {
	if w.byLink != nil {
		if i, ok := w.byLink[link]; ok {
			return &w.writes[i]
		}
		return nil
	}
	for i := range w.writes {
		if w.writes[i].link == link {
			return &w.writes[i]
		}
	}
	return nil
}

// reserve makes room for more writes.
func (w *txTable) reserve(more int) {
	w.writes = slices.Grow(w.writes, more)
	if w.byLink == nil && len(w.writes)+more > searchedWrites {
		w.byLink = make(map[uint32]int, len(w.writes)+more)
		for i := range w.writes {
			w.byLink[w.writes[i].link] = i
		}
	}
}

// versionAt returns the version of link after the given number of writes.
func (w *txTable) versionAt(link uint32, step uint64) *version {
	c := w.find(link)
	if c == nil {
		return w.table.current.load(link)
	}
	for state := c; state != nil; state = state.earlier {
		if state.step <= step {
			return state.after
		}
	}
	return c.before
}

func (w *txTable) lookup(s *Scratch, x *index, key string, step uint64) *version {
	if link, ok := x.entries.Get(key); ok {
		return w.holder(s, x, key, link, step)
	}
	return nil
}

// holder returns the version that holds a key whose entry has the given link.
func (w *txTable) holder(s *Scratch, x *index, key string, link uint32, step uint64) *version {
	if v := w.versionAt(link, step); x.holds(s, v, key) {
		return v
	}
	for _, rival := range w.rivals[indexKey{x.number, key}] {
		if v := w.versionAt(rival, step); x.holds(s, v, key) {
			return v
		}
	}
	return nil
}

// A savepoint is what undoing an operation needs beside the undo list.
type savepoint struct{ auto uint64 }

func (w *txTable) beginOperation() savepoint {
	w.undoing = true
	return savepoint{w.auto}
}

// endOperation takes the operation back if it failed.
func (w *txTable) endOperation(s *Scratch, start savepoint, outcome *error) {
	w.undoing = false
	if *outcome != nil {
		for _, was := range slices.Backward(w.undo) {
			_ = w.set(s, was.link, w.versionAt(was.link, latestStep), was.version) // its keys were valid before
		}
		w.auto = start.auto
	}
	clear(w.undo)
	w.undo, w.contested = w.undo[:0], w.contested[:0]
}

// put leaves the check of unique secondary keys to checkContested.
func (w *txTable) put(s *Scratch, v *version, mode Mode, basis string) (given uint64, err error) {
	t, primary := w.table, w.table.indexes[0]
	var key string
	if t.wantsAutoKey(v, mode) {
		given = w.auto + 1
		key, err = t.giveKey(s, v, w.auto)
	} else {
		key, err = s.primaryKey(t, v.row())
	}
	if err != nil {
		return 0, err
	}
	// A row keeps its link through a delete and an insert, so entries that end in its key never move.
	var before *version
	link, known := primary.entries.Get(key)
	if known {
		before = w.versionAt(link, latestStep)
	}
	switch {
	case before != nil && mode == Insert:
		return 0, t.duplicate(primary, key)
	case before == nil && mode == Update:
		return 0, t.notFound(key)
	case basis != "" && before.row() != basis:
		return 0, ErrChanged
	case w.tx.bytes+int64(v.size)-w.privateSize(link, known) > wal.MaxCommit:
		return 0, t.Errorf("the commit is %w: the limit is %d bytes", errs.ErrTooLarge, wal.MaxCommit)
	}
	if !known {
		if link, err = t.takeLink(); err != nil {
			return 0, err
		}
	}
	if err := w.set(s, link, before, v); err != nil {
		if !known {
			t.links.give(link)
		}
		return 0, err
	}
	if !known {
		primary.entries.Insert(key, link)
	}
	if t.plan.Table.Auto {
		w.auto = max(w.auto, t.plan.AutoValue(v.row()))
	}
	return given, nil
}

// privateSize returns what a link's row counts towards the commit's size so far.
func (w *txTable) privateSize(link uint32, known bool) int64 {
	if !known {
		return 0
	}
	return w.find(link).size()
}

func (c *txWrite) size() int64 {
	if c == nil || c.after == c.before {
		return 0
	}
	return int64(len(c.after.row()))
}

func (w *txTable) remove(s *Scratch, key string) error {
	if link, ok := w.table.indexes[0].entries.Get(key); ok {
		if before := w.versionAt(link, latestStep); before != nil {
			return w.set(s, link, before, nil)
		}
	}
	return w.table.notFound(key)
}

// set replaces the transaction's version of link. On an error it has changed nothing.
func (w *txTable) set(s *Scratch, link uint32, before, after *version) error {
	t := w.table
	touched, err := s.planMoves(t, before, after)
	if err != nil {
		return err
	}
	c := w.find(link)
	if c == nil {
		if w.reserve(1); w.byLink != nil {
			w.byLink[link] = len(w.writes)
		}
		w.writes = append(w.writes, txWrite{link: link, before: before, after: before})
		c = &w.writes[len(w.writes)-1]
	} else if len(w.loops) == 0 {
		c.earlier = nil
	} else if c.step <= w.loops[len(w.loops)-1] {
		earlier := *c
		c.earlier = &earlier
	}
	if w.undoing {
		w.undo = append(w.undo, linkedRow{link, before})
	}
	rekeyed := touched || after == nil
	if rekeyed && before != nil && before != c.before {
		w.drafts = append(w.drafts, linkedRow{link, before})
	}
	if before != nil {
		w.added--
	}
	if after != nil {
		w.added++
	}
	w.step++
	w.tx.bytes -= c.size()
	c.after, c.step, c.rekeyed = after, w.step, c.rekeyed || rekeyed
	w.tx.bytes += c.size()
	if w.vacated != nil && before == nil && after != nil {
		w.vacated[0].occupy(s.entriesOf(t.indexes[0], after).At(0))
	}
	if !touched {
		return nil
	}
	// A row that is new to other readers is judged by its stamp, unless it has had other keys too.
	if !w.moving && (c.before != nil || before != nil) {
		w.moving = true
		t.movesBegun.Add(1)
	}
	for _, x := range t.indexes[1:] {
		m := &s.moves[x.number]
		for key := range only(&m.after, &m.before) {
			if w.vacated != nil {
				w.vacated[x.number].occupy(key)
			}
			if held, existed := x.entries.Insert(key, link); existed && x.Unique {
				w.contest(s, x, key, link, held)
			}
		}
	}
	return nil
}

// contest notes that link claims a unique key whose entry is there already, with the link held.
func (w *txTable) contest(s *Scratch, x *index, key string, link, held uint32) {
	claim := indexKey{x.number, strings.Clone(key)}
	rivals := w.rivals[claim]
	rivals = slices.DeleteFunc(rivals, func(rival uint32) bool {
		holdsAt := func(step uint64) bool { return x.holds(s, w.versionAt(rival, step), key) }
		return !holdsAt(latestStep) && !slices.ContainsFunc(w.loops, holdsAt)
	})
	if link != held && !slices.Contains(rivals, link) {
		rivals = append(rivals, link)
	}
	if w.rivals == nil {
		w.rivals = map[indexKey][]uint32{}
	}
	w.rivals[claim] = rivals
	w.contested = append(w.contested, claim)
}

// checkContested fails if a key, of those contested from the given position on, has more holders
// than allowed.
func (w *txTable) checkContested(s *Scratch, from, allowed int) error {
	for _, claim := range w.contested[from:] {
		x, holders := w.table.indexes[claim.index], 0
		held, _ := x.entries.Get(claim.key)
		for _, link := range append([]uint32{held}, w.rivals[claim]...) {
			if x.holds(s, w.versionAt(link, latestStep), claim.key) {
				holders++
			}
		}
		if holders > allowed {
			return w.table.duplicate(x, claim.key)
		}
	}
	return nil
}
