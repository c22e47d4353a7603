package engines

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

// The first byte of a key says which set it belongs to.
const (
	groupSet = 'g'
	rowSet   = 'r'
	refSet   = 'u'
)

// Enough stripes that 64 writers seldom meet.
const pebbleStripes = 1 << 14

// pebbleStore enforces uniqueness with striped locks, since Pebble has no transactions. Writers of
// different keys commit at once, and so share a sync.
type pebbleStore struct {
	db       *pebble.DB
	loading  sync.RWMutex
	seed     maphash.Seed
	idLocks  [pebbleStripes]sync.Mutex
	refLocks [pebbleStripes]sync.Mutex
	reads    readErrors
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

func openPebble(dir string) (Store, error) {
	options := &pebble.Options{
		CacheSize:          512 << 20,
		MemTableSize:       64 << 20,
		FormatMajorVersion: pebble.FormatNewest,
		Logger:             quietLogger{pebble.DefaultLogger},
	}
	for level := range options.Levels {
		options.Levels[level].FilterPolicy = bloom.FilterPolicy(10)
	}
	db, err := pebble.Open(dir, options)
	return &pebbleStore{db: db, seed: maphash.MakeSeed()}, err
}

func (p *pebbleStore) Insert(item Item) error {
	p.loading.RLock()
	defer p.loading.RUnlock()
	idLock, refLock := &p.idLocks[item.ID%pebbleStripes], &p.refLocks[maphash.String(p.seed, item.Ref)%pebbleStripes]
	idLock.Lock()
	defer idLock.Unlock()
	refLock.Lock()
	defer refLock.Unlock()
	return p.commit([]Item{item})
}

func (p *pebbleStore) Load(batch []Item) error {
	// Two maps find duplicates within the batch faster than an indexed batch does.
	ids, refs := make(map[uint64]bool, len(batch)), make(map[string]bool, len(batch))
	for _, item := range batch {
		ids[item.ID], refs[item.Ref] = true, true
	}
	if len(ids) < len(batch) || len(refs) < len(batch) {
		return errDuplicate
	}
	p.loading.Lock()
	defer p.loading.Unlock()
	return p.commit(batch)
}

func (p *pebbleStore) commit(rows []Item) (err error) {
	batch := p.db.NewBatch()
	defer func() { err = errors.Join(err, batch.Close()) }()
	var rowKey, refKey, groupKey, value []byte
	for i := range rows {
		item := &rows[i]
		rowKey = appendNumber(append(rowKey[:0], rowSet), item.ID)
		refKey = append(append(refKey[:0], refSet), item.Ref...)
		groupKey = appendGroupKey(append(groupKey[:0], groupSet), item)
		value = appendValue(value[:0], item)
		if err := errors.Join(p.absent(rowKey), p.absent(refKey),
			batch.Set(rowKey, value, nil), batch.Set(refKey, rowKey[1:], nil), batch.Set(groupKey, nil, nil)); err != nil {
			return err
		}
	}
	return batch.Commit(pebble.Sync)
}

func (p *pebbleStore) absent(key []byte) error {
	_, lender, err := p.db.Get(key)
	switch {
	case errors.Is(err, pebble.ErrNotFound):
		return nil
	case err != nil:
		return err
	}
	return errors.Join(errDuplicate, lender.Close())
}

func (p *pebbleStore) read(key []byte, use func(value []byte)) bool {
	value, lender, err := p.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) || !p.reads.ok(err) {
		return false
	}
	use(value)
	return p.reads.ok(lender.Close())
}

func (p *pebbleStore) Get(id uint64) (item Item, ok bool) {
	key := [9]byte{rowSet}
	ok = p.read(appendNumber(key[:1], id), func(value []byte) { item = decodeValue(id, value) })
	return item, ok
}

func (p *pebbleStore) GetByRef(ref string) (Item, bool) {
	var id uint64
	key := [32]byte{refSet}
	if !p.read(append(key[:1], ref...), func(value []byte) { id = lastNumber(value) }) {
		return Item{}, false
	}
	return p.Get(id)
}

func (p *pebbleStore) sum(low, high []byte, row func(id uint64, value []byte) Item) (digests uint64) {
	entries, err := p.db.NewIter(&pebble.IterOptions{LowerBound: low, UpperBound: high})
	if !p.reads.ok(err) {
		return 0
	}
	for more := entries.First(); more; more = entries.Next() {
		item := row(lastNumber(entries.Key()), entries.Value())
		digests += item.Digest()
	}
	p.reads.ok(entries.Close())
	return digests
}

func (p *pebbleStore) All() uint64 { return p.sum([]byte{rowSet}, []byte{rowSet + 1}, decodeValue) }

func (p *pebbleStore) Group(group uint64) uint64 {
	return p.sum(appendNumber([]byte{groupSet}, group), appendNumber([]byte{groupSet}, group+1), func(id uint64, _ []byte) Item {
		item, _ := p.Get(id)
		return item
	})
}

func (p *pebbleStore) Tidy() error {
	return p.db.Compact(context.Background(), []byte{groupSet}, []byte{refSet + 1}, true)
}

func (p *pebbleStore) Close() error { return errors.Join(p.reads.first, p.db.Close()) }
