package engines

import (
	"sync"

	"github.com/tidwall/btree"
)

// mapsTable is what one writes by hand: Go maps, and a B-tree for key order, under one lock. It has no
// snapshots, so it changes rows in place.
type mapsTable struct {
	mu      sync.RWMutex
	byID    map[uint64]*Item
	byRef   map[string]*Item
	byGroup map[uint64]map[uint64]struct{}
	inOrder btree.Map[uint64, *Item]
}

func newMaps() (Table, error) {
	return &mapsTable{byID: map[uint64]*Item{}, byRef: map[string]*Item{}, byGroup: map[uint64]map[uint64]struct{}{}}, nil
}

func (m *mapsTable) Insert(item Item) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byID[item.ID] != nil || m.byRef[item.Ref] != nil {
		return errDuplicate
	}
	m.byID[item.ID] = &item
	m.inOrder.Set(item.ID, &item)
	m.link(&item)
	return nil
}

func (m *mapsTable) link(item *Item) {
	m.byRef[item.Ref] = item
	group := m.byGroup[item.Group]
	if group == nil {
		group = map[uint64]struct{}{}
		m.byGroup[item.Group] = group
	}
	group[item.ID] = struct{}{}
}

func (m *mapsTable) unlink(item *Item) {
	delete(m.byRef, item.Ref)
	delete(m.byGroup[item.Group], item.ID)
}

func (m *mapsTable) Load(batch []Item) error {
	for _, item := range batch {
		if err := m.Insert(item); err != nil {
			return err
		}
	}
	return nil
}

func (m *mapsTable) Get(id uint64) (item Item, ok bool) {
	m.mu.RLock()
	if held := m.byID[id]; held != nil {
		item, ok = *held, true
	}
	m.mu.RUnlock()
	return item, ok
}

func (m *mapsTable) GetByRef(ref string) (item Item, ok bool) {
	m.mu.RLock()
	if held := m.byRef[ref]; held != nil {
		item, ok = *held, true
	}
	m.mu.RUnlock()
	return item, ok
}

func (m *mapsTable) Update(item Item) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.byID[item.ID]
	if held == nil {
		return errNotFound
	}
	if held.Ref == item.Ref && held.Group == item.Group {
		*held = item
		return nil
	}
	if owner := m.byRef[item.Ref]; owner != nil && owner != held {
		return errDuplicate
	}
	m.unlink(held)
	*held = item
	m.link(held)
	return nil
}

func (m *mapsTable) Delete(id uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.byID[id]
	if held == nil {
		return errNotFound
	}
	delete(m.byID, id)
	m.inOrder.Delete(id)
	m.unlink(held)
	return nil
}

func (m *mapsTable) Scan(from uint64, limit int) (digests uint64) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	m.inOrder.Ascend(from, func(_ uint64, item *Item) bool {
		digests += item.Digest()
		limit--
		return limit > 0
	})
	return digests
}

func (m *mapsTable) Group(group uint64) (digests uint64) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for id := range m.byGroup[group] {
		digests += m.byID[id].Digest()
	}
	return digests
}

type mapsRecords struct {
	mu      sync.RWMutex
	byKey   map[string]*Record
	inOrder btree.Map[string, *Record]
}

func newMapsRecords() (Records, error) { return &mapsRecords{byKey: map[string]*Record{}}, nil }

func (m *mapsRecords) Insert(record *Record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey[record.Key] != nil {
		return errDuplicate
	}
	held := *record
	m.byKey[held.Key] = &held
	m.inOrder.Set(held.Key, &held)
	return nil
}

func (m *mapsRecords) Read(key string, field int) (digest uint64) {
	m.mu.RLock()
	if held := m.byKey[key]; held != nil {
		digest = fieldDigest(held, field)
	}
	m.mu.RUnlock()
	return digest
}

func (m *mapsRecords) Update(key string, field int, value string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.byKey[key]
	if held == nil {
		return errNotFound
	}
	held.Fields[field] = value
	return nil
}

func (m *mapsRecords) Scan(from string, limit, field int) (digests uint64) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	m.inOrder.Ascend(from, func(_ string, record *Record) bool {
		digests += fieldDigest(record, field)
		limit--
		return limit > 0
	})
	return digests
}
