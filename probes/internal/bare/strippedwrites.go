package bare

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/hashtable"
	"github.com/worktable/worktable/internal/prefetch"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/wal/borrow"
)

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

func (s *Stripped) lock(hash uint64) *sync.Mutex {
	stripe := &s.stripes[hash%uint64(len(s.stripes))]
	stripe.Lock()
	return stripe
}

// warm returns a row's key in each tree, having gone down to them side by side, as WorkTable does in a large table.
func (s *Stripped) warm(id, group uint64, ref string) [3]string {
	binary.BigEndian.PutUint64(s.key[:], group)
	binary.BigEndian.PutUint64(s.key[8:], id)
	keys := [...]string{borrow.String(s.key[8:]), ref, borrow.String(s.key[:])}
	if len(s.rows) <= small {
		return keys
	}
	s.fetch = append(s.fetch[:0], s.byID.Address(hashtable.Word(id)), s.byRef.Address(hashtable.Text(ref)))
	for i := range s.walks {
		s.walks[i] = artfork.Walk{Key: keys[i]}
	}
	for more := [...]bool{true, true, true}; more != [3]bool{}; s.fetch = s.fetch[:0] {
		for i := range s.walks {
			if more[i] {
				s.fetch, more[i] = s.trees[i].(index.Stepper).Step(&s.walks[i], s.fetch)
			}
		}
		prefetch.Addresses(s.fetch)
	}
	return keys
}

// InsertEach implements Table.
func (s *Stripped) InsertEach(rows []Item) error {
	for i := range rows {
		item, link, hash := &rows[i], s.links, hashtable.Word(rows[i].ID)
		stripe := s.lock(hash)
		for tree, key := range s.warm(item.ID, item.Group, item.Ref) {
			s.trees[tree].Insert(key, link)
		}
		s.byID.Add(hash, link)
		s.byRef.Add(hashtable.Text(item.Ref), link)
		s.rows[link].Store(encodeStripped(item))
		s.links++
		stripe.Unlock()
	}
	return nil
}

// DeleteEach implements Table.
func (s *Stripped) DeleteEach(ids []uint64) error {
	for _, id := range ids {
		link, hash := s.linkOf(id), hashtable.Word(id)
		r := s.at(link)
		if r == nil {
			return ErrNotFound
		}
		stripe := s.lock(hash)
		for tree, key := range s.warm(id, r.group(), r.ref()) {
			s.trees[tree].Delete(key)
		}
		s.byID.Remove(hash, link)
		s.byRef.Remove(hashtable.Text(r.ref()), link)
		s.rows[link].Store(nil)
		stripe.Unlock()
	}
	return nil
}

// Update replaces a row, and refuses to change a key.
func (s *Stripped) Update(item Item) error {
	hash := hashtable.Word(item.ID)
	link := s.byID.First(hash)
	prefetch.Object(s.at(link))
	after := encodeStripped(&item)
	defer s.lock(hash).Unlock()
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

// UpdateEach implements Table.
func (s *Stripped) UpdateEach(rows []Item) error {
	for i := range rows {
		if err := s.Update(rows[i]); err != nil {
			return err
		}
	}
	return nil
}
