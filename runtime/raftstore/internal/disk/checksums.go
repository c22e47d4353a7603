package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/wal/errs"
)

// A plainStore is what a checkedStore makes a Store of.
type plainStore interface {
	FirstIndex() (uint64, error)
	LastIndex() (uint64, error)
	GetLog(uint64, *raft.Log) error
	StoreLogs([]*raft.Log) error
	DeleteRange(first, last uint64) error
	Get([]byte) ([]byte, error)
	Set(key, value []byte) error
	Close() error
}

// A checkedStore adds the checksums that bbolt lacks. Each value, and the extensions of each entry, end in a
// trailer: a CRC-32C and then trailerMagic. What formats 1 and 2 stored has none, and is taken as it is.
type checkedStore struct{ plainStore }

const (
	trailerMagic = "\x00WT3"
	trailerSize  = 4 + len(trailerMagic)
)

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errChecksum = fmt.Errorf("%w: wrong checksum", errs.ErrCorrupt)
)

// withTrailer returns a copy of data. The checksum goes on from seed.
func withTrailer(seed uint32, data []byte) []byte {
	out := append(make([]byte, 0, len(data)+trailerSize), data...)
	return append(binary.LittleEndian.AppendUint32(out, crc32.Update(seed, castagnoli, data)), trailerMagic...)
}

func withoutTrailer(seed uint32, stored []byte) ([]byte, error) {
	if len(stored) < trailerSize || !bytes.HasSuffix(stored, []byte(trailerMagic)) {
		return stored, nil
	}
	data := slices.Clip(stored[:len(stored)-trailerSize])
	if binary.LittleEndian.Uint32(stored[len(data):]) != crc32.Update(seed, castagnoli, data) {
		return nil, errChecksum
	}
	return data, nil
}

// checksumOf covers all of an entry but its extensions.
func checksumOf(entry *raft.Log) uint32 {
	head := make([]byte, 0, 32)
	for _, number := range [...]uint64{entry.Index, entry.Term, uint64(entry.Type), uint64(entry.AppendedAt.UnixNano())} {
		head = binary.LittleEndian.AppendUint64(head, number)
	}
	return crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, entry.Data)
}

func (s checkedStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s checkedStore) StoreLogs(entries []*raft.Log) error {
	copies, sealed := make([]raft.Log, len(entries)), make([]*raft.Log, len(entries))
	for i, entry := range entries {
		copies[i], sealed[i] = *entry, &copies[i]
		sealed[i].Extensions = withTrailer(checksumOf(entry), entry.Extensions)
	}
	return s.plainStore.StoreLogs(sealed)
}

func (s checkedStore) GetLog(index uint64, entry *raft.Log) (err error) {
	switch err = s.plainStore.GetLog(index, entry); {
	case errors.Is(err, raft.ErrLogNotFound):
		return err
	case err != nil:
		return fmt.Errorf("%w: %w", errs.ErrCorrupt, err)
	case entry.Index != index:
		return fmt.Errorf("%w: it claims to be entry %d", errs.ErrCorrupt, entry.Index)
	}
	entry.Extensions, err = withoutTrailer(checksumOf(entry), entry.Extensions)
	return err
}

func (s checkedStore) Set(key, value []byte) error {
	return s.plainStore.Set(key, withTrailer(crc32.Checksum(key, castagnoli), value))
}

func (s checkedStore) Get(key []byte) ([]byte, error) {
	stored, err := s.plainStore.Get(key)
	if err != nil {
		return nil, err
	}
	return withoutTrailer(crc32.Checksum(key, castagnoli), stored)
}

func (s checkedStore) SetUint64(key []byte, value uint64) error {
	return s.Set(key, binary.BigEndian.AppendUint64(nil, value))
}

func (s checkedStore) GetUint64(key []byte) (uint64, error) {
	value, err := s.Get(key)
	if err != nil {
		return 0, err
	}
	if len(value) != 8 {
		return 0, errChecksum
	}
	return binary.BigEndian.Uint64(value), nil
}
