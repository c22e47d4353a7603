package engine

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/borrow"
)

// Scratch is the working memory of one call, so that the call allocates only what it keeps.
type Scratch struct {
	key     []byte
	primary keyBuffer
	probe   keyBuffer // for checking a row against a key
	batch   artfork.Batch
	recent  []rowEntries // in indexes on slices, most recently used first
	keeper  *txTable     // if not nil, it keeps those of long rows

	change       [1]rowChange // of a single-row write
	moves        []move
	walks        []walk
	fetch        []uintptr // addresses that the walks will prefetch together
	added, taken []entry   // what addEntries did, and could not do

	modifying modifyCall

	records []wal.Record
	feeds   []*feed         // that the commit under way has changes for
	wake    []chan struct{} // to close once the commit has let go of its lanes
}

// A keyBuffer has room for the keys of one row in one index.
type keyBuffer struct {
	keyplan.Entries
	word [8]byte
}

var scratchPool = sync.Pool{New: func() any { return new(Scratch) }}

func borrowScratch() *Scratch { return scratchPool.Get().(*Scratch) }

func (s *Scratch) giveBack() {
	s.Forget()
	scratchPool.Put(s)
}

// Forget lets go of the rows that s remembers, before it is put aside.
func (s *Scratch) Forget() {
	s.change[0], s.keeper = rowChange{}, nil
	s.dropWalks() // of a delete that has failed
	for i := range s.recent {
		s.recent[i].index, s.recent[i].version = nil, nil
	}
}

type rowEntries struct {
	index   *keyplan.IndexPlan
	version *version
	entries *keyplan.Entries
}

// recentRows covers the rows of a transaction that trade one key.
const recentRows = 4

// longRow is the size from which a row may have so many entries that they are worth keeping.
const longRow = 256

// entriesOf returns the entries of a valid row, good until the next call. It remembers those of a few
// rows with slices, since checking each of a row's keys would otherwise take quadratic time.
func (s *Scratch) entriesOf(x *keyPlan, v *version) *keyplan.Entries {
	if !x.Multi {
		_ = x.Entries(&s.probe.Entries, v.row())
		return &s.probe.Entries
	}
	if s.keeper != nil && v.size >= longRow {
		return s.keeper.keptEntries(s, x, v)
	}
	i := slices.IndexFunc(s.recent, func(r rowEntries) bool { return r.index == x.IndexPlan && r.version == v })
	if i < 0 {
		if len(s.recent) < recentRows {
			s.recent = append(s.recent, rowEntries{entries: new(keyplan.Entries)})
		}
		i = len(s.recent) - 1
		s.recent[i].index, s.recent[i].version = x.IndexPlan, v
		_ = x.Entries(s.recent[i].entries, v.row())
	}
	used := s.recent[i]
	copy(s.recent[1:], s.recent[:i])
	s.recent[0] = used
	return used.entries
}

// primaryKey returns the primary key of row, which is good until the next call.
func (s *Scratch) primaryKey(t *Table, row string) (string, error) {
	key, _, err := t.primary.onlyKey(&s.primary, row)
	return key, err
}

// keyOf returns the key that args make in a unique index, which is good until the next call.
func (s *Scratch) keyOf(x *keyPlan, args []keyplan.Arg) (key string, err error) {
	if x.form == integerKey && len(args) == 1 && !args[0].Nil {
		s.key = binary.BigEndian.AppendUint64(s.key[:0], x.word(args[0].Word))
		return borrow.String(s.key[:x.Width]), nil
	}
	s.key, err = x.AppendKey(s.key[:0], args)
	return borrow.String(s.key), err
}
