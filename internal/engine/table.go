package engine

import (
	"fmt"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

const (
	cacheLine = 64
	maxLanes  = 16 // caps what a snapshot has to lock
)

// A Table is the rows and indexes of one struct type.
type Table struct {
	// This first group is all that a point read touches, and single-row writes leave it alone.
	contents   atomic.Pointer[contents] // replaced only with the gate closed and every lane held
	shownEpoch atomic.Uint64            // versions with a later stamp are not synced yet; see shown.go
	detours    atomic.Int32             // the reasons why point reads must go the long way; see direct
	Codec      *Codec                   // nil if there is no Go type
	plan       *keyplan.Plan
	primary    keyPlan
	db         *DB
	number     int
	lanes      []lane

	stored     bool     // it came from a store
	log        *wal.Log // nil unless the table is stored and writable
	id         uint32   // in the log
	alwaysHeld bool     // its readers are always given a synced snapshot

	revised         bool // rows have a revision
	hasMethodKeys   bool // rows hold keys that Go code works out from their fields
	keysUseRevision bool // so a write needs its revision before it can make its entries
	expiring        []expiringIndex
	references      []reference // to other rows, from these
	referrers       []reference // from other rows, to these
	group           []*Table    // this table and those that references tie to it, by number
	sweeper         *sweeper    // of the group
	recent          *recentHistory
	numbering       numbering

	gated      atomic.Bool // single-row writes must pass the gate
	replicated atomic.Bool
	claims     claims
	_          [cacheLine]byte

	// These change with every lane held, so any one lane suffices to read them.
	epoch     uint64
	listeners tableListeners
	_         [cacheLine]byte

	lastRound atomic.Uint64 // the round that shows its latest commit
	usedInRun atomic.Uint64 // the last of DB.awaitRuns that began before a use by some other goroutine
	auto      atomic.Uint64 // the greatest automatic key so far
	// revision and time, those of the last commit, change with a lane held, and either revising or the gate.
	revision uint64
	time     int64
	revising sync.Mutex
	_        [cacheLine]byte

	lock tableLock
	gate gate
	// publishing is held by a transaction while it holds the lanes. A view waits here instead of at the
	// lanes, where it would hold up the writers of the tables that it has locked already.
	publishing sync.Mutex
	_          [cacheLine]byte
}

// A Codec is how the engine reaches a table's Go type. Each any is a pointer to a row.
type Codec struct {
	New    func() any
	Decode func(encoded string, into any)
	// Reencode takes a row through its Go type, and Recode gives what a replica would store for it today.
	Reencode, Recode func(encoded string) (string, error)
	Owner            any // package impl's own description of the type
}

// A lane guards the publication of the rows whose links fall in it. It is held for a few stores at
// a time, so taking every lane is a cheap way to see the table at one instant.
//
// Only the sums of the counters over all lanes mean anything.
type lane struct {
	sync.Mutex
	rows     int
	bytes    int64
	retained int
	commits  uint64
	digest   uint64 // of the rows, if the table is replicated
	_        [cacheLine - 48]byte
}

func newTable(db *DB, number int, plan *keyplan.Plan) *Table {
	lanes := min(maxLanes, 1<<bits.Len(uint(2*runtime.GOMAXPROCS(0)-1)))
	t := &Table{db: db, number: number, plan: plan, lanes: make([]lane, lanes), revised: plan.Table.Revision != nil}
	t.hasMethodKeys = plan.Table.HasMethods()
	t.lock.init()
	t.shownEpoch.Store(everyEpoch)
	keys := make([]keyPlan, len(plan.Indexes))
	for i, x := range plan.Indexes {
		keys[i] = newKeyPlan(x, i)
		t.keysUseRevision = t.revised && (t.keysUseRevision || x.UsesRevision || t.hasMethodKeys)
		if x.Expire {
			t.expiring = append(t.expiring, expiringIndex{i, x.Expiring()})
		}
	}
	if plan.Table.History > 0 {
		t.recent = &recentHistory{keep: plan.Table.History}
	}
	t.primary = keys[0]
	t.listeners.byIndex = make([]interests, len(keys))
	t.contents.Store(newContents(t, keys))
	t.startRevisionsFromClock()
	return t
}

// Plan returns the table's description.
func (t *Table) Plan() *keyplan.Plan { return t.plan }

func (t *Table) laneNumber(link uint32) int { return int(link) & (len(t.lanes) - 1) }

func (t *Table) laneOf(link uint32) *lane { return &t.lanes[t.laneNumber(link)] }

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

// Errorf returns an error that starts with the table's name.
func (t *Table) Errorf(format string, args ...any) error {
	return fmt.Errorf("table %s: %w", t.plan.Table.Name, fmt.Errorf(format, args...))
}

func (t *Table) notFound(key string) error {
	return t.Errorf("key %s: %w", t.primary.Format(key), errs.ErrNotFound)
}

func (t *Table) duplicate(x *keyPlan, key string) error {
	return &errs.DuplicateError{Table: t.plan.Table.Name, Index: x.Name, Key: x.Format(key)}
}

func (t *Table) ended(what string) error {
	return t.Errorf("its %s has ended: %w", what, errs.ErrClosed)
}

// nameOf returns the primary key of a valid row, for people.
func (t *Table) nameOf(row string) string {
	var s Scratch
	key, _ := s.primaryKey(t, row)
	return t.primary.Format(key)
}
