package engine

import (
	"slices"
	"sync"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/schema"
)

// Scratch is the working memory of one call, so that the call allocates only what it keeps.
type Scratch struct {
	key     []byte
	primary schema.Entries
	probe   schema.Entries // for checking a row against a key
	batch   artfork.Batch
	moves   []move       // by index
	recent  []rowEntries // in indexes on slices, most recently used first
}

type rowEntries struct {
	index   *index
	version *version
	entries *schema.Entries
}

// recentRows covers the rows that contest one key.
const recentRows = 4

// entriesOf returns the entries of a valid row, good until the next call. It remembers those of a few
// rows with slices, since checking each of a row's keys would otherwise take quadratic time.
func (s *Scratch) entriesOf(x *index, v *version) *schema.Entries {
	if !x.Multi {
		_ = x.Entries(&s.probe, v.row())
		return &s.probe
	}
	i := slices.IndexFunc(s.recent, func(r rowEntries) bool { return r.index == x && r.version == v })
	if i < 0 {
		if len(s.recent) < recentRows {
			s.recent = append(s.recent, rowEntries{entries: new(schema.Entries)})
		}
		i = len(s.recent) - 1
		s.recent[i].index, s.recent[i].version = x, v
		_ = x.Entries(s.recent[i].entries, v.row())
	}
	used := s.recent[i]
	copy(s.recent[1:], s.recent[:i])
	s.recent[0] = used
	return used.entries
}

// Forget lets go of the rows that s remembers, before it is put aside.
func (s *Scratch) Forget() {
	for i := range s.recent {
		s.recent[i].index, s.recent[i].version = nil, nil
	}
}

// A move is what one write does to one secondary index.
type move struct {
	before, after schema.Entries // both empty if the index is not touched
	stripes       uint64
}

var scratchPool = sync.Pool{New: func() any { return new(Scratch) }}

// planMoves works out the entries that differ between two versions of a row, either of which may be
// nil. It reports whether any secondary index is touched.
func (s *Scratch) planMoves(t *Table, before, after *version) (touched bool, err error) {
	if len(s.moves) < len(t.indexes) {
		s.moves = make([]move, len(t.indexes))
	}
	for _, x := range t.indexes[1:] {
		m := &s.moves[x.number]
		m.before.Reset()
		m.after.Reset()
		if before != nil && after != nil && x.SameFields(before.row(), after.row()) {
			continue
		}
		touched = true
		if after != nil {
			if err := x.Entries(&m.after, after.row()); err != nil {
				return false, err
			}
		}
		if before != nil {
			if err := x.Entries(&m.before, before.row()); err != nil {
				return false, err
			}
		}
	}
	return touched, nil
}

// only returns the keys of a that b lacks.
func only(a, b *schema.Entries) func(func(string) bool) {
	return func(yield func(string) bool) {
		for i := range a.Len() {
			if key := a.At(i); !b.Has(key) && !yield(key) {
				return
			}
		}
	}
}

// primaryKey returns the primary key of row, which is good until the next call.
func (s *Scratch) primaryKey(t *Table, row string) (string, error) {
	if err := t.indexes[0].Entries(&s.primary, row); err != nil {
		return "", err
	}
	return s.primary.At(0), nil
}

// keyOf returns the tree key that args make in a unique index, which is good until the next call.
func (s *Scratch) keyOf(x *index, args []schema.Arg) (key string, err error) {
	s.key, err = x.AppendKey(s.key[:0], args)
	return Borrow(s.key), err
}
