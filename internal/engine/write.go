package engine

import (
	"errors"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// Mode says what a write expects to find under its primary key.
type Mode uint8

// The modes.
const (
	Insert Mode = iota // no row
	Upsert             // anything
	Update             // a row
)

// ErrChanged says that a row is not the one that its replacement was made from.
var ErrChanged = errors.New("the row has changed")

// put commits one row. It returns the automatic key, if it gave one. If basis is not empty, the row
// being replaced must equal it.
func (t *Table) put(s *Scratch, v *version, mode Mode, basis string) (given uint64, err error) {
	if t.wantsAutoKey(v, mode) {
		return t.putAuto(s, v)
	}
	key, err := s.primaryKey(t, v.row())
	if err != nil {
		return 0, err
	}
	stripe := &t.indexes[0].stripes[stripeOf(key)]
	if stripe.Lock(); t.gated.Load() {
		if err := t.passGate(stripe); err != nil {
			return 0, err
		}
	}
	var (
		link   uint32
		before *version
		event  uint64
	)
	if mode != Insert {
		link, before = t.findLocked(key, v)
	}
	switch {
	case before == nil && mode == Update:
		err = t.notFound(key)
	case before == nil:
		event, err = t.insert(s, key, v)
	case basis != "" && before.row() != basis:
		stripe.Unlock()
		return 0, ErrChanged
	default:
		event, err = t.commit(s, link, before, v)
	}
	stripe.Unlock()
	return 0, t.settle(event, err)
}

func (t *Table) wantsAutoKey(v *version, mode Mode) bool {
	return t.plan.Table.Auto && mode != Update && t.indexes[0].Integer(v.row()) == 0
}

// giveKey writes the automatic key that follows last into v, and returns it as a tree key.
func (t *Table) giveKey(s *Scratch, v *version, last uint64) (string, error) {
	if last >= t.plan.AutoLimit() {
		return "", t.Errorf("the next automatic key is %w for its type: %d has been used", errs.ErrTooLarge, last)
	}
	offset, size := t.plan.AutoField(v.row())
	v.patch(offset, size, last+1)
	return s.primaryKey(t, v.row())
}

// putAuto takes the next number only once it holds that number's stripe, so neither a transaction
// nor an explicit key can use the number meanwhile.
func (t *Table) putAuto(s *Scratch, v *version) (uint64, error) {
	for {
		last := t.auto.Load()
		key, err := t.giveKey(s, v, last)
		if err != nil {
			return 0, err
		}
		stripe := &t.indexes[0].stripes[stripeOf(key)]
		if !stripe.TryLock() {
			if t.auto.Load() != last {
				continue
			}
			stripe.Lock()
		}
		if t.gated.Load() {
			if err := t.passGate(stripe); err != nil {
				return 0, err
			}
		}
		if !t.auto.CompareAndSwap(last, last+1) {
			stripe.Unlock()
			continue
		}
		event, err := t.insert(s, key, v)
		if err != nil {
			t.auto.CompareAndSwap(last+1, last)
		}
		stripe.Unlock()
		return last + 1, t.settle(event, err)
	}
}

// remove commits the deletion of one row. first is the first field of its key.
func (t *Table) remove(s *Scratch, key string, first *schema.Arg) error {
	primary := t.indexes[0]
	stripe := &primary.stripes[stripeOf(key)]
	if stripe.Lock(); t.gated.Load() {
		if err := t.passGate(stripe); err != nil {
			return err
		}
	}
	var (
		link   uint32
		before *version
	)
	if primary.PlainInteger && primary.congee != nil {
		primary.hint(key) // the entry has to go too, and this overlaps its cache miss with the row's
		link, before = t.inSequence(first.Word)
	}
	if before == nil {
		link, before = t.findExact(key)
	}
	if before == nil {
		stripe.Unlock()
		return t.settle(0, t.notFound(key))
	}
	event, err := t.commit(s, link, before, nil)
	if err == nil {
		primary.entries.Delete(key)
		t.links.give(link)
	}
	stripe.Unlock()
	return t.settle(event, err)
}

// findLocked returns the row with the primary key of like, for a caller that holds the key's stripe.
func (t *Table) findLocked(key string, like *version) (uint32, *version) {
	primary := t.indexes[0]
	if primary.PlainInteger {
		if link, v := t.inSequence(primary.Integer(like.row())); v != nil {
			return link, v
		}
	}
	if link, ok := primary.hint(key); ok {
		if v := t.current.load(link); v != nil && primary.SameFields(v.row(), like.row()) {
			return link, v
		}
	}
	return t.findExact(key)
}

func (t *Table) findExact(key string) (uint32, *version) {
	if link, ok := t.indexes[0].entries.Get(key); ok {
		return link, t.current.load(link)
	}
	return 0, nil
}

func (t *Table) insert(s *Scratch, key string, v *version) (event uint64, err error) {
	primary := t.indexes[0]
	link, err := t.takeLink()
	if err != nil {
		return 0, err
	}
	if _, existed := primary.entries.Insert(key, link); existed {
		err = t.duplicate(primary, key)
	} else if event, err = t.commit(s, link, nil, v); err != nil {
		primary.entries.Delete(key)
	}
	if err != nil {
		t.links.give(link)
	}
	return event, err
}

// commit replaces before with after, either of which may be nil, in everything but the primary
// index. The caller holds the primary key's stripe.
func (t *Table) commit(s *Scratch, link uint32, before, after *version) (event uint64, err error) {
	touched, err := s.planMoves(t, before, after)
	if err != nil {
		return 0, err
	}
	if !touched {
		return t.publish(link, before, after, after == nil)
	}
	secondary := t.indexes[1:]
	for _, x := range secondary {
		if m := &s.moves[x.number]; x.Unique {
			m.stripes = 0
			for key := range only(&m.before, &m.after) {
				m.stripes |= 1 << stripeOf(key)
			}
			for key := range only(&m.after, &m.before) {
				m.stripes |= 1 << stripeOf(key)
			}
			x.lockStripes(m.stripes)
		}
	}
	moving := before != nil && after != nil
	if moving {
		t.movesBegun.Add(1)
	}
	if err = t.addEntries(s, link); err == nil {
		event, err = t.publish(link, before, after, before != nil)
	}
	for _, x := range secondary {
		m := &s.moves[x.number]
		if err == nil {
			for key := range only(&m.before, &m.after) {
				x.entries.Delete(key)
			}
		} else {
			for key := range only(&m.after, &m.before) {
				x.deleteOwn(key, link)
			}
		}
		if x.Unique {
			x.unlockStripes(m.stripes)
		}
	}
	if moving {
		t.movesEnded.Add(1)
	}
	return event, err
}

// addEntries is also the check for uniqueness: under a key's stripe, its entry is never a stale one.
func (t *Table) addEntries(s *Scratch, link uint32) error {
	for _, x := range t.indexes[1:] {
		m := &s.moves[x.number]
		for key := range only(&m.after, &m.before) {
			if _, existed := x.entries.Insert(key, link); existed {
				return t.duplicate(x, key)
			}
		}
	}
	return nil
}

// deleteOwn removes an entry unless it is another row's.
func (x *index) deleteOwn(key string, link uint32) {
	if held, ok := x.entries.Get(key); ok && held == link {
		x.entries.Delete(key)
	}
}

// publish logs one row's change and then makes it visible, so that any write that has seen it is
// logged after it.
func (t *Table) publish(link uint32, before, after *version, unindexes bool) (event uint64, err error) {
	var auto uint64
	if before == nil && t.plan.Table.Auto {
		auto = t.plan.AutoValue(after.row())
	}
	if t.log != nil {
		if event, err = t.log.Append(t.record(link, after, auto)); err != nil {
			return 0, t.Errorf("%w", err)
		}
	}
	if auto != 0 {
		for last := t.auto.Load(); last < auto && !t.auto.CompareAndSwap(last, auto); {
			last = t.auto.Load()
		}
	}
	lane := &t.lanes[t.laneOf(link)]
	lane.Lock()
	if t.watchers == 0 {
		t.install(link, before, after, t.readers(), unindexes)
		lane.Unlock()
		return event, nil
	}
	// One hold of the feed covers both steps, so its order is the order that readers saw.
	t.feed.mu.Lock()
	t.install(link, before, after, t.readers(), unindexes)
	wake := t.feed.push(Commit{one: [1]change{{before, after}}}, t.watchers)
	t.feed.mu.Unlock()
	lane.Unlock()
	wake.all()
	return event, nil
}

func (t *Table) record(link uint32, v *version, auto uint64) wal.Record {
	if v == nil {
		return wal.Record{Op: wal.Remove, Table: t.id, Link: link}
	}
	return wal.Record{Op: wal.Set, Table: t.id, Link: link, Auto: auto, Row: v.row()}
}

// settle ends a write, with no lock held.
func (t *Table) settle(event uint64, outcome error) error {
	if t.log == nil {
		return outcome
	}
	return t.db.settle(event, outcome)
}
