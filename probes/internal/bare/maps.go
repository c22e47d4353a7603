package bare

import (
	"sync"

	"github.com/tidwall/btree"
)

// Maps is what one writes by hand: Go maps, and a B-tree for key order, under one lock. It has no
// snapshots, so it changes rows in place.
type Maps struct {
	mu      sync.RWMutex
	byID    map[uint64]*Item
	byRef   map[string]*Item
	byGroup map[uint64]map[uint64]struct{}
	inOrder btree.Map[uint64, *Item]
}

// NewMaps returns an empty table.
func NewMaps() *Maps {
	return &Maps{byID: map[uint64]*Item{}, byRef: map[string]*Item{}, byGroup: map[uint64]map[uint64]struct{}{}}
}

func (m *Maps) Insert(item Item) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byID[item.ID] != nil || m.byRef[item.Ref] != nil {
		return ErrDuplicate
	}
	m.byID[item.ID] = &item
	m.inOrder.Set(item.ID, &item)
	m.link(&item)
	return nil
}

func (m *Maps) link(item *Item) {
	m.byRef[item.Ref] = item
	group := m.byGroup[item.Group]
	if group == nil {
		group = map[uint64]struct{}{}
		m.byGroup[item.Group] = group
	}
	group[item.ID] = struct{}{}
}

func (m *Maps) unlink(item *Item) {
	delete(m.byRef, item.Ref)
	delete(m.byGroup[item.Group], item.ID)
}

func (m *Maps) Load(batch []Item) error {
	for _, item := range batch {
		if err := m.Insert(item); err != nil {
			return err
		}
	}
	return nil
}

func (m *Maps) Get(id uint64) (item Item, ok bool) {
	m.mu.RLock()
	if held := m.byID[id]; held != nil {
		item, ok = *held, true
	}
	m.mu.RUnlock()
	return item, ok
}

func (m *Maps) GetByRef(ref string) (item Item, ok bool) {
	m.mu.RLock()
	if held := m.byRef[ref]; held != nil {
		item, ok = *held, true
	}
	m.mu.RUnlock()
	return item, ok
}

func (m *Maps) Update(item Item) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.byID[item.ID]
	if held == nil {
		return ErrNotFound
	}
	if held.Ref == item.Ref && held.Group == item.Group {
		*held = item
		return nil
	}
	if owner := m.byRef[item.Ref]; owner != nil && owner != held {
		return ErrDuplicate
	}
	m.unlink(held)
	*held = item
	m.link(held)
	return nil
}

func (m *Maps) Delete(id uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.byID[id]
	if held == nil {
		return ErrNotFound
	}
	delete(m.byID, id)
	m.inOrder.Delete(id)
	m.unlink(held)
	return nil
}

func (m *Maps) Scan(from uint64, limit int) (digests uint64) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	m.inOrder.Ascend(from, func(_ uint64, item *Item) bool {
		digests += item.Digest()
		limit--
		return limit > 0
	})
	return digests
}

func (m *Maps) Group(group uint64) (digests uint64) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for id := range m.byGroup[group] {
		digests += m.byID[id].Digest()
	}
	return digests
}

// GetEach implements Reads. It looks in the map itself, as hand-written code would. A call of Get, which
// returns the row by value, can take twice as long on a large table, and would flatter WorkTable.
func (m *Maps) GetEach(ids []uint64) (digests uint64) {
	for _, id := range ids {
		var item Item
		m.mu.RLock()
		if held := m.byID[id]; held != nil {
			item = *held
		}
		m.mu.RUnlock()
		digests += item.Digest()
	}
	return digests
}

// CallGetEach is GetEach through Get, which returns the row by value as WorkTable has to.
func (m *Maps) CallGetEach(ids []uint64) (digests uint64) {
	for _, id := range ids {
		item, _ := m.Get(id)
		digests += item.Digest()
	}
	return digests
}

// GetChain is GetEach with each key depending on the row before.
func (m *Maps) GetChain(ids []uint64) (digests uint64) {
	var last uint64
	for _, id := range ids {
		var item Item
		m.mu.RLock()
		if held := m.byID[id+last]; held != nil {
			item = *held
		}
		m.mu.RUnlock()
		digests, last = digests+item.Digest(), chained(&item)
	}
	return digests
}

// SumPrices adds up a field of all rows.
func (m *Maps) SumPrices() (sum uint64) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, item := range m.byID {
		sum += item.Price
	}
	return sum
}

// GetEachByRef implements Reads.
func (m *Maps) GetEachByRef(refs []string) (digests uint64) {
	for _, ref := range refs {
		var item Item
		m.mu.RLock()
		if held := m.byRef[ref]; held != nil {
			item = *held
		}
		m.mu.RUnlock()
		digests += item.Digest()
	}
	return digests
}

// ScanEach implements Reads.
func (m *Maps) ScanEach(starts []uint64) (digests uint64) {
	for _, from := range starts {
		digests += m.Scan(from, ScanLength)
	}
	return digests
}

// InsertEach implements Table.
func (m *Maps) InsertEach(rows []Item) error {
	for i := range rows {
		if err := m.Insert(rows[i]); err != nil {
			return err
		}
	}
	return nil
}

// UpdateEach implements Table.
func (m *Maps) UpdateEach(rows []Item) error {
	for i := range rows {
		if err := m.Update(rows[i]); err != nil {
			return err
		}
	}
	return nil
}

// DeleteEach implements Table.
func (m *Maps) DeleteEach(ids []uint64) error {
	for _, id := range ids {
		if err := m.Delete(id); err != nil {
			return err
		}
	}
	return nil
}

type mapsRecords struct {
	mu      sync.RWMutex
	byKey   map[string]*Record
	inOrder btree.Map[string, *Record]
}

func (m *mapsRecords) Insert(record *Record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey[record.Key] != nil {
		return ErrDuplicate
	}
	held := *record
	m.byKey[held.Key] = &held
	m.inOrder.Set(held.Key, &held)
	return nil
}

func (m *mapsRecords) Read(key string, field int) (digest uint64) {
	m.mu.RLock()
	if held := m.byKey[key]; held != nil {
		digest = FieldDigest(held, field)
	}
	m.mu.RUnlock()
	return digest
}

func (m *mapsRecords) Update(key string, field int, value string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.byKey[key]
	if held == nil {
		return ErrNotFound
	}
	held.Fields[field] = value
	return nil
}

func (m *mapsRecords) Scan(from string, limit, field int) (digests uint64) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	m.inOrder.Ascend(from, func(_ string, record *Record) bool {
		digests += FieldDigest(record, field)
		limit--
		return limit > 0
	})
	return digests
}
