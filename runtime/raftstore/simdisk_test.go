package raftstore_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

var errDisk = errors.New("the simulated disk has failed")

// A simDisk is a node's stores in memory. It outlives the node, and can be slow or fail.
type simDisk struct {
	mu          sync.Mutex
	entries     map[uint64]raft.Log
	values      map[string]any
	snapshot    *simSnapshot
	marks       []byte
	syncedMarks int // bytes

	delay      time.Duration // of each write
	writesLeft int           // before all fail; negative for no end
	tornWrite  bool          // the first write that fails takes effect all the same
	unreadable bool
}

func newSimDisk() *simDisk {
	return &simDisk{entries: map[uint64]raft.Log{}, values: map[string]any{}, writesLeft: -1}
}

func (d *simDisk) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (d *simDisk) slow(delay time.Duration) { d.set(func() { d.delay = delay }) }

func (d *simDisk) failAfter(writes int, torn bool) {
	d.set(func() { d.writesLeft, d.tornWrite = writes, torn })
}

func (d *simDisk) mend() { d.set(func() { d.writesLeft, d.unreadable = -1, false }) }

func (d *simDisk) write(change func()) (err error) {
	var delay time.Duration
	d.set(func() { delay = d.delay })
	time.Sleep(delay)
	d.set(func() {
		if d.writesLeft != 0 || d.tornWrite {
			change()
		}
		if d.writesLeft == 0 {
			d.tornWrite, err = false, errDisk
		} else {
			d.writesLeft--
		}
	})
	return err
}

func (d *simDisk) ends() (first, last uint64) {
	d.set(func() {
		for index := range d.entries {
			last = max(last, index)
			if first == 0 || index < first {
				first = index
			}
		}
	})
	return first, last
}

func (d *simDisk) FirstIndex() (uint64, error) { first, _ := d.ends(); return first, nil }
func (d *simDisk) LastIndex() (uint64, error)  { _, last := d.ends(); return last, nil }
func (d *simDisk) Close() error                { return nil }

func (d *simDisk) GetLog(index uint64, entry *raft.Log) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	found, ok := d.entries[index]
	switch {
	case d.unreadable:
		return errDisk
	case !ok:
		return raft.ErrLogNotFound
	}
	*entry = found
	return nil
}

func (d *simDisk) StoreLog(entry *raft.Log) error { return d.StoreLogs([]*raft.Log{entry}) }

func (d *simDisk) StoreLogs(entries []*raft.Log) error {
	return d.write(func() {
		for _, entry := range entries {
			d.entries[entry.Index] = *entry
		}
	})
}

func (d *simDisk) DeleteRange(first, last uint64) error {
	return d.write(func() {
		maps.DeleteFunc(d.entries, func(index uint64, _ raft.Log) bool { return first <= index && index <= last })
	})
}

func (d *simDisk) Set(key, value []byte) error {
	return d.write(func() { d.values[string(key)] = value })
}

func (d *simDisk) SetUint64(key []byte, value uint64) error {
	return d.write(func() { d.values[string(key)] = value })
}

func (d *simDisk) Get(key []byte) ([]byte, error)       { return valueOf[[]byte](d, key) }
func (d *simDisk) GetUint64(key []byte) (uint64, error) { return valueOf[uint64](d, key) }

func valueOf[T any](d *simDisk, key []byte) (T, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	value, ok := d.values[string(key)].(T)
	if !ok {
		return value, errors.New("not found")
	}
	return value, nil
}

// simMarks is the disk's file of marks.
type simMarks struct{ *simDisk }

func (m simMarks) Load() (data []byte, err error) {
	m.set(func() { data = bytes.Clone(m.marks) })
	return data, nil
}

func (m simMarks) Append(data []byte) error {
	return m.change(func() { m.marks = append(m.marks, data...) })
}
func (m simMarks) Sync() error { return m.change(func() { m.syncedMarks = len(m.marks) }) }

func (m simMarks) Replace(data []byte) error {
	return m.change(func() { m.marks, m.syncedMarks = data, len(data) })
}

// change takes no time, since the trail holds a mutex meanwhile, and that would stop the simulated clock.
func (m simMarks) change(change func()) (err error) {
	m.set(func() {
		if m.writesLeft == 0 {
			err = errDisk
		} else {
			change()
		}
	})
	return err
}

// cutPower keeps only a share of the marks that were not synced.
func (d *simDisk) cutPower(kept float64) {
	d.set(func() { d.marks = d.marks[:d.syncedMarks+int(kept*float64(len(d.marks)-d.syncedMarks))] })
}

type simSnapshot struct {
	bytes.Buffer
	disk *simDisk
	meta raft.SnapshotMeta
}

func (d *simDisk) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64,
	_ raft.Transport) (raft.SnapshotSink, error) {
	return &simSnapshot{disk: d, meta: raft.SnapshotMeta{
		Version: version, ID: fmt.Sprint(term, "-", index), Index: index, Term: term, Configuration: members, ConfigurationIndex: membersIndex,
	}}, nil
}

func (s *simSnapshot) ID() string    { return s.meta.ID }
func (s *simSnapshot) Cancel() error { return nil }

func (s *simSnapshot) Close() error {
	s.meta.Size = int64(s.Len())
	return s.disk.write(func() {
		if d := s.disk; d.snapshot == nil || d.snapshot.meta.Index <= s.meta.Index {
			d.snapshot = s
		}
	})
}

func (d *simDisk) List() (listed []*raft.SnapshotMeta, err error) {
	d.set(func() {
		if d.snapshot != nil {
			listed = append(listed, &d.snapshot.meta)
		}
	})
	return listed, nil
}

func (d *simDisk) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.snapshot == nil || d.snapshot.meta.ID != id {
		return nil, nil, fmt.Errorf("snapshot %s is gone", id)
	}
	return &d.snapshot.meta, io.NopCloser(bytes.NewReader(d.snapshot.Bytes())), nil
}
