package engines

import (
	"bytes"
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
)

// Writers is how many goroutines write at once in the concurrent part of the disk suite.
const Writers = 64

var rowBucket, refBucket, groupBucket = []byte("rows"), []byte("refs"), []byte("groups")

type boltStore struct {
	db      *bbolt.DB
	writing atomic.Int32
	reads   readErrors
}

func openBolt(dir string) (Store, error) {
	// The free-list and mapping settings are those that etcd runs with.
	db, err := bbolt.Open(filepath.Join(dir, "bolt.db"), 0o600, &bbolt.Options{
		NoFreelistSync: true, FreelistType: bbolt.FreelistMapType, InitialMmapSize: 1 << 30,
	})
	if err != nil {
		return nil, err
	}
	db.MaxBatchSize, db.MaxBatchDelay = Writers, time.Millisecond
	return &boltStore{db: db}, nil
}

// Insert uses Batch, which shares a sync but waits for company, only when there are other writers.
func (b *boltStore) Insert(item Item) error {
	commit := b.db.Update
	if b.writing.Add(1) > 1 {
		commit = b.db.Batch
	}
	defer b.writing.Add(-1)
	return commit(func(tx *bbolt.Tx) error { return boltInsert(tx, []Item{item}) })
}

func (b *boltStore) Load(batch []Item) error {
	return b.db.Update(func(tx *bbolt.Tx) error { return boltInsert(tx, batch) })
}

func boltInsert(tx *bbolt.Tx, batch []Item) error {
	rows, rowsErr := tx.CreateBucketIfNotExists(rowBucket)
	refs, refsErr := tx.CreateBucketIfNotExists(refBucket)
	groups, groupsErr := tx.CreateBucketIfNotExists(groupBucket)
	if err := errors.Join(rowsErr, refsErr, groupsErr); err != nil {
		return err
	}
	rows.FillPercent = 0.9
	for i := range batch {
		item := &batch[i]
		id, ref := appendNumber(nil, item.ID), []byte(item.Ref)
		if rows.Get(id) != nil || refs.Get(ref) != nil {
			return errDuplicate
		}
		value := appendValue(make([]byte, 0, 64), item)
		if err := errors.Join(rows.Put(id, value), refs.Put(ref, id), groups.Put(appendGroupKey(nil, item), nil)); err != nil {
			return err
		}
	}
	return nil
}

func (b *boltStore) view(read func(*bbolt.Tx)) {
	b.reads.ok(b.db.View(func(tx *bbolt.Tx) error {
		read(tx)
		return nil
	}))
}

func boltRow(tx *bbolt.Tx, id []byte) (Item, bool) {
	if value := tx.Bucket(rowBucket).Get(id); value != nil {
		return decodeValue(lastNumber(id), value), true
	}
	return Item{}, false
}

func (b *boltStore) Get(id uint64) (item Item, ok bool) {
	var key [8]byte
	b.view(func(tx *bbolt.Tx) { item, ok = boltRow(tx, appendNumber(key[:0], id)) })
	return item, ok
}

func (b *boltStore) GetByRef(ref string) (item Item, ok bool) {
	b.view(func(tx *bbolt.Tx) {
		if id := tx.Bucket(refBucket).Get([]byte(ref)); id != nil {
			item, ok = boltRow(tx, id)
		}
	})
	return item, ok
}

func (b *boltStore) All() (digests uint64) {
	b.view(func(tx *bbolt.Tx) {
		cursor := tx.Bucket(rowBucket).Cursor()
		for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
			item := decodeValue(lastNumber(key), value)
			digests += item.Digest()
		}
	})
	return digests
}

func (b *boltStore) Group(group uint64) (digests uint64) {
	b.view(func(tx *bbolt.Tx) {
		cursor, prefix := tx.Bucket(groupBucket).Cursor(), appendNumber(nil, group)
		for key, _ := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = cursor.Next() {
			item, _ := boltRow(tx, key[len(prefix):])
			digests += item.Digest()
		}
	})
	return digests
}

// Tidy stores the free list, which spares the next open a walk of the whole file.
func (b *boltStore) Tidy() error {
	b.db.NoFreelistSync = false
	return b.db.Update(func(*bbolt.Tx) error { return nil })
}

func (b *boltStore) Close() error { return errors.Join(b.reads.first, b.db.Close()) }
