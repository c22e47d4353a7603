package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
)

// A boltStore keeps a file in raft-boltdb's format. That library leaves the log's pages half empty, and
// works out anew for every entry how to encode one.
type boltStore struct{ db *bbolt.DB }

var (
	entriesBucket = []byte("logs") // by big-endian index, as MessagePack
	valuesBucket  = []byte("conf")

	entryEncoding = func() *codec.MsgpackHandle {
		h := new(codec.MsgpackHandle)
		h.TimeNotBuiltin = true
		return h
	}()
	entryDecoding = new(codec.MsgpackHandle)

	errNoValue = errors.New("not found") // Raft knows a missing key only by this text
)

func openBolt(path string) (Store, error) {
	var file *os.File
	options := bbolt.Options{
		Timeout:      time.Second, // without one, bbolt waits for ever for its own lock on the file
		FreelistType: bbolt.FreelistMapType,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			file, err = os.OpenFile(name, flag, mode)
			return file, err
		},
	}
	// When bbolt panics on a damaged page, it leaves the file locked and returns nothing to close.
	defer func() {
		if file != nil {
			abandon(file)
		}
	}()
	db, err := bbolt.Open(path, fileMode, &options)
	if err == nil {
		if err = (boltStore{db}).update(createBuckets); err != nil {
			err = errors.Join(err, db.Close())
		}
	}
	file = nil
	if err != nil {
		return nil, err
	}
	return checkedStore{boltStore{db}}, nil
}

func createBuckets(tx *bbolt.Tx) error {
	_, err := tx.CreateBucketIfNotExists(entriesBucket)
	if err == nil {
		_, err = tx.CreateBucketIfNotExists(valuesBucket)
	}
	return err
}

func (s boltStore) Close() error { return s.db.Close() }

// update is not bbolt's Update, which after a panic on a damaged page reads the file again, and so can panic
// once more and keep its lock.
func (s boltStore) update(change func(*bbolt.Tx) error) error {
	tx, err := s.db.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it fails only if the transaction has ended
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func keyOf(index uint64) []byte { return binary.BigEndian.AppendUint64(nil, index) }

func (s boltStore) FirstIndex() (uint64, error) { return s.indexAt((*bbolt.Cursor).First) }
func (s boltStore) LastIndex() (uint64, error)  { return s.indexAt((*bbolt.Cursor).Last) }

// indexAt returns 0 if the log is empty.
func (s boltStore) indexAt(end func(*bbolt.Cursor) (key, value []byte)) (index uint64, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		if key, _ := end(tx.Bucket(entriesBucket).Cursor()); key != nil {
			index = binary.BigEndian.Uint64(key)
		}
		return nil
	})
	return index, err
}

func (s boltStore) GetLog(index uint64, entry *raft.Log) error {
	return s.db.View(func(tx *bbolt.Tx) error {
		stored := tx.Bucket(entriesBucket).Get(keyOf(index))
		if stored == nil {
			return raft.ErrLogNotFound
		}
		// Through a reader, so that the entry shares no memory with the file.
		return codec.NewDecoder(bytes.NewBuffer(stored), entryDecoding).Decode(entry)
	})
}

func (s boltStore) StoreLogs(entries []*raft.Log) error {
	return s.update(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(entriesBucket)
		bucket.FillPercent = 1 // nothing is ever inserted between two entries
		var encoded []byte
		encoder := codec.NewEncoderBytes(&encoded, entryEncoding)
		for _, entry := range entries {
			encoder.ResetBytes(&encoded)
			if err := encoder.Encode(entry); err != nil {
				return err
			}
			// bbolt keeps the value until the commit.
			if err := bucket.Put(keyOf(entry.Index), bytes.Clone(encoded)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s boltStore) DeleteRange(first, last uint64) error {
	return s.update(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(entriesBucket)
		// A cursor can skip keys if its bucket changes.
		var keys [][]byte
		cursor := bucket.Cursor()
		for key, _ := cursor.Seek(keyOf(first)); key != nil && binary.BigEndian.Uint64(key) <= last; key, _ = cursor.Next() {
			keys = append(keys, key)
		}
		for _, key := range keys {
			if err := bucket.Delete(key); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s boltStore) Set(key, value []byte) error {
	return s.update(func(tx *bbolt.Tx) error { return tx.Bucket(valuesBucket).Put(key, value) })
}

func (s boltStore) Get(key []byte) (value []byte, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		if value = bytes.Clone(tx.Bucket(valuesBucket).Get(key)); value == nil {
			return errNoValue
		}
		return nil
	})
	return value, err
}
