// Package engine holds the tables of a database: rows, indexes, writes, snapshots, transactions and
// change feeds. It works on encoded rows; package impl gives them their Go types.
//
// Locks are taken in this order: the transaction lock, a table's gate, the primary key's stripe,
// the other unique indexes' stripes, the database's publication lock, lanes, and last the feed or
// the list of ghosts.
package engine

import (
	"fmt"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// maxLanes caps what a snapshot has to lock.
const maxLanes = 16

// A Table is the rows and indexes of one struct type.
type Table struct {
	// Point reads touch only this first group, which single-row writes leave alone.
	indexes    []*index
	current    directory[version]
	committing atomic.Pointer[txTable] // set while a transaction's rows go into the directory
	commitSeq  atomic.Uint64           // moves on once while committing is set
	firstKey   atomic.Uint64           // an integer primary key at link 0; see inSequence
	plan       *schema.Plan
	db         *DB
	number     int
	log        *wal.Log // nil unless the table is stored and writable
	id         uint32   // in the log
	lanes      []lane
	gated      atomic.Bool // writers must pass the gate
	replicated atomic.Bool
	_          [cacheLine]byte

	// These change with every lane held.
	epoch    uint64
	newest   atomic.Pointer[snapshot]
	watchers int

	past directory[retained]
	_    [cacheLine]byte

	links links
	auto  atomic.Uint64
	// While these two are equal, no published row has an index entry that it does not hold.
	movesBegun, movesEnded atomic.Uint64
	_                      [cacheLine]byte

	gate   gate
	ghosts ghosts
	feed   feed

	// Recode takes a row through its Go type, to what a replica would store for it today.
	Recode func(row string) (string, error)
}

// A lane guards the publication of the rows whose links fall in it. It is held for a few stores at
// a time, so taking every lane is a cheap way to see the table at one instant.
type lane struct {
	sync.Mutex
	rows     int
	bytes    int64
	retained int
	_        [cacheLine - 32]byte
}

func newTable(db *DB, number int, plan *schema.Plan) *Table {
	lanes := min(maxLanes, 1<<bits.Len(uint(2*runtime.GOMAXPROCS(0)-1)))
	t := &Table{db: db, number: number, plan: plan, lanes: make([]lane, lanes)}
	for i, x := range plan.Indexes {
		t.indexes = append(t.indexes, newIndex(x, i))
	}
	return t
}

// Plan returns the table's description.
func (t *Table) Plan() *schema.Plan { return t.plan }

func (t *Table) laneOf(link uint32) int { return int(link) & (len(t.lanes) - 1) }

func (t *Table) lockLanes() {
	for i := range t.lanes {
		t.lanes[i].Lock()
	}
}

func (t *Table) unlockLanes() {
	for i := range t.lanes {
		t.lanes[i].Unlock()
	}
}

// rowCount needs every lane, or the gate closed.
func (t *Table) rowCount() (n int) {
	for i := range t.lanes {
		n += t.lanes[i].rows
	}
	return n
}

// install makes after the version of link. The caller holds the link's lane and has called
// readers; unindexes says that index entries of before are about to go.
func (t *Table) install(link uint32, before, after *version, readers *snapshot, unindexes bool) {
	lane := &t.lanes[t.laneOf(link)]
	if before != nil {
		lane.rows--
		lane.bytes -= int64(before.size)
		if readers != nil {
			t.retain(link, before, readers, unindexes)
		}
	}
	if after != nil {
		lane.rows++
		lane.bytes += int64(after.size)
		after.stamp = t.epoch
		if link == 0 && before == nil {
			t.startSequence(after)
		}
	}
	t.current.slot(link).Store(after)
}

// inSequence tries a shortcut to the row with an integer primary key. Keys that are given in sequence,
// as automatic ones are, get their links in sequence too, and then the tree has nothing to add but a
// cache miss. Other keys mostly point outside the directory, which costs nothing.
func (t *Table) inSequence(key uint64) (uint32, *version) {
	if link := key - t.firstKey.Load(); link < maxLinks {
		if v := t.current.load(uint32(link)); v != nil && t.indexes[0].Integer(v.row()) == key {
			return uint32(link), v
		}
	}
	return 0, nil
}

func (t *Table) startSequence(first *version) {
	if primary := t.indexes[0]; primary.PlainInteger && first != nil {
		t.firstKey.Store(primary.Integer(first.row()))
	}
}

// Errorf returns an error that starts with the table's name.
func (t *Table) Errorf(format string, args ...any) error {
	return fmt.Errorf("table %s: %w", t.plan.Table.Name, fmt.Errorf(format, args...))
}

func (t *Table) notFound(key string) error {
	return t.Errorf("key %s: %w", t.indexes[0].Format(key), errs.ErrNotFound)
}

func (t *Table) duplicate(x *index, key string) error {
	return &errs.DuplicateError{Table: t.plan.Table.Name, Index: x.Name, Key: x.Format(key)}
}

func (t *Table) takeLink() (uint32, error) {
	link, ok := t.links.take()
	if !ok {
		return 0, t.Errorf("%w: a table holds at most %d rows", errs.ErrTooLarge, uint32(maxLinks))
	}
	return link, nil
}
