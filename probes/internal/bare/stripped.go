package bare

import (
	"encoding/binary"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/hashtable"
	"github.com/worktable/worktable/internal/prefetch"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/wal/borrow"
)

// Stripped shows how fast WorkTable's layout can be: hash tables and trees that give links, a directory of links,
// and rows that are encoded and never change. It has nothing else, so no views, transactions, watchers, log,
// duplicate checks or changes of a key. Its code is written for an Item, and its directory does not grow.
type Stripped struct {
	byID, byRef *hashtable.Table
	trees       [3]index.Ordered // by ID, Ref and Group
	links       uint32
	rows        []atomic.Pointer[strippedRow]
	stripes     [64]sync.Mutex

	// It serves one goroutine, which has these buffers.
	key   [16]byte
	walks [3]artfork.Walk
	fetch []uintptr
	batch artfork.Batch
}

func stripped(rows int) Engine {
	return Engine{Name: prototype, NewTable: func() (Table, error) { return newStripped(rows), nil }}
}

// newStripped returns an empty table with room for so many inserts.
func newStripped(rows int) *Stripped {
	return &Stripped{
		byID: hashtable.New(), byRef: hashtable.New(), rows: make([]atomic.Pointer[strippedRow], rows),
		trees: [...]index.Ordered{
			index.New("congee", 8).(index.Ordered), index.New("arctic", 0).(index.Ordered), index.New("arctic", 16).(index.Ordered),
		},
	}
}

// A strippedRow takes the memory of a version of an Item.
type strippedRow [96]byte

const refAt = 8 // in a strippedRow

func (r *strippedRow) start() impl.Position { return impl.StartOf(borrow.String(r[:])) }

func (r *strippedRow) ref() string {
	ref, _ := r.start().Str(refAt)
	return ref
}

func (r *strippedRow) group() uint64 {
	_, pos := r.start().Str(refAt)
	return pos.Uint64(0)
}

func (s *Stripped) at(link uint32) *strippedRow {
	if uint(link) < uint(len(s.rows)) {
		return s.rows[link].Load()
	}
	return nil
}

func (s *Stripped) linkOf(id uint64) uint32 {
	for link := range s.byID.Links(hashtable.Word(id)) {
		if s.at(link).start().Uint64(0) == id {
			return link
		}
	}
	return hashtable.NoLink
}

func (s *Stripped) linkOfRef(ref string) uint32 {
	for link := range s.byRef.Links(hashtable.Text(ref)) {
		if s.at(link).ref() == ref {
			return link
		}
	}
	return hashtable.NoLink
}

// Get returns the row by value, as WorkTable has to.
//
//go:noinline
func (s *Stripped) Get(id uint64) (item Item, ok bool) {
	hash := hashtable.Word(id)
	place := s.byID.Place(hash)
	r := s.at(place.Link(place.Match(hash), hash))
	if r == nil || r.start().Uint64(0) != id {
		if r = s.at(s.linkOf(id)); r == nil {
			return item, false
		}
	}
	pos := r.start()
	item.ID = pos.Uint64(0)
	item.Ref, pos = pos.Str(refAt)
	item.Group, item.Price, item.Stock, item.Note = pos.Uint64(0), pos.Uint64(8), pos.Uint64(16), pos.LastStr(24)
	return item, true
}

// GetByRef is Get for a string of 8 to 16 bytes.
//
//go:noinline
func (s *Stripped) GetByRef(ref string) (item Item, ok bool) {
	if !hashtable.FitsTwoWords(len(ref)) {
		return item, false
	}
	first, last := hashtable.TwoWords(ref)
	hash := hashtable.OfTwoWords(first, last, len(ref))
	place := s.byRef.Place(hash)
	r := s.at(place.Link(place.Match(hash), hash))
	if r == nil || int(r[refAt]) != len(ref) || r.start().Uint64(refAt+1) != first || r.start().Uint64(refAt+len(ref)-7) != last {
		if r = s.at(s.linkOfRef(ref)); r == nil {
			return item, false
		}
	}
	pos := r.start()
	item.ID = pos.Uint64(0)
	item.Ref, pos = pos.Str(refAt)
	item.Group, item.Price, item.Stock, item.Note = pos.Uint64(0), pos.Uint64(8), pos.Uint64(16), pos.LastStr(24)
	return item, true
}

// Rows streams ScanLength rows. Like a query's, its loop is not inlined.
//
//go:noinline
func (s *Stripped) Rows(from uint64) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		s.batch.Reset()
		s.batch.LinksOnly = true
		binary.BigEndian.PutUint64(s.key[:], from)
		s.trees[0].Scan(artfork.Range{Low: borrow.String(s.key[:8])}, ScanLength, &s.batch)
		var room [ScanLength]*strippedRow
		rows := room[:len(s.batch.Links)]
		for i, link := range s.batch.Links {
			rows[i] = s.rows[link].Load()
		}
		prefetch.Objects(rows)
		var item Item
		for _, r := range rows {
			pos := r.start()
			item.ID = pos.Uint64(0)
			item.Ref, pos = pos.Str(refAt)
			item.Group, item.Price, item.Stock, item.Note = pos.Uint64(0), pos.Uint64(8), pos.Uint64(16), pos.LastStr(24)
			if !yield(item) {
				return
			}
		}
	}
}

// GetEach implements Reads.
func (s *Stripped) GetEach(ids []uint64) (digests uint64) {
	for _, id := range ids {
		item, _ := s.Get(id)
		digests += item.Digest()
	}
	return digests
}

// GetEachByRef implements Reads.
func (s *Stripped) GetEachByRef(refs []string) (digests uint64) {
	for _, ref := range refs {
		item, _ := s.GetByRef(ref)
		digests += item.Digest()
	}
	return digests
}

// ScanEach implements Reads.
func (s *Stripped) ScanEach(starts []uint64) (digests uint64) {
	for _, from := range starts {
		for item := range s.Rows(from) {
			digests += item.Digest()
		}
	}
	return digests
}
