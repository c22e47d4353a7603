package bare

import (
	"encoding/binary"
	"errors"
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

// Stripped shows how fast WorkTable's layout can be: a hash table and a tree that give links, a directory
// of links, and rows that are encoded and never change. It has nothing else, so no views, transactions,
// watchers, log, deletes or changes of a key. Its code is written for an Item, and its directory does not grow.
type Stripped struct {
	byID, byRef *hashtable.Table
	inOrder     index.Ordered
	rows        []atomic.Pointer[strippedRow]
	stripes     [64]sync.Mutex

	from  [8]byte // of the one scan that can run at a time
	batch artfork.Batch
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

func encodeStripped(item *Item) *strippedRow {
	r := new(strippedRow)
	b := binary.LittleEndian.AppendUint64(r[:0], item.ID)
	b = append(append(b, byte(len(item.Ref))), item.Ref...)
	b = binary.LittleEndian.AppendUint64(b, item.Group)
	b = binary.LittleEndian.AppendUint64(b, item.Price)
	b = binary.LittleEndian.AppendUint64(b, item.Stock)
	_ = append(append(b, byte(len(item.Note))), item.Note...)
	return r
}

// NewStripped returns a table of some rows.
func NewStripped(rows []Item) *Stripped {
	s := &Stripped{byID: hashtable.New(), byRef: hashtable.New(), inOrder: index.New("congee", 8).(index.Ordered)}
	s.rows = make([]atomic.Pointer[strippedRow], len(rows))
	for i := range rows {
		item, link := &rows[i], uint32(i)
		s.rows[link].Store(encodeStripped(item))
		s.byID.Add(hashtable.Word(item.ID), link)
		s.byRef.Add(hashtable.Text(item.Ref), link)
		s.inOrder.Insert(string(binary.BigEndian.AppendUint64(nil, item.ID)), link)
	}
	return s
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
		binary.BigEndian.PutUint64(s.from[:], from)
		s.inOrder.Scan(artfork.Range{Low: borrow.String(s.from[:])}, ScanLength, &s.batch)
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

// Update replaces a row, and refuses to change a key.
func (s *Stripped) Update(item Item) error {
	hash := hashtable.Word(item.ID)
	link := s.byID.First(hash)
	prefetch.Object(s.at(link))
	after := encodeStripped(&item)
	stripe := &s.stripes[hash%uint64(len(s.stripes))]
	stripe.Lock()
	defer stripe.Unlock()
	before := s.at(link)
	if before == nil || before.start().Uint64(0) != item.ID {
		link = s.linkOf(item.ID)
		if before = s.at(link); before == nil {
			return ErrNotFound
		}
	}
	if before.ref() != item.Ref || before.group() != item.Group {
		return errors.ErrUnsupported
	}
	s.rows[link].Store(after)
	return nil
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

// UpdateEach updates each row.
func (s *Stripped) UpdateEach(rows []Item) error {
	for i := range rows {
		if err := s.Update(rows[i]); err != nil {
			return err
		}
	}
	return nil
}
