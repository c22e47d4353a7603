package engine

import (
	"container/list"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A DB is a set of tables, and the store behind them if there is one.
type DB struct {
	// These do not change once the database has been handed out.
	tables   []*Table
	declared int // how many of those the program knows; see undeclared.go
	sweepers []*sweeper
	store    *persist.Store
	log      *wal.Log
	journal  func([]wal.Record) error // stands in for the log during runOnce
	events   *slog.Logger

	closed  atomic.Bool
	closing chan struct{} // closed once there will be no more commits; see endWaits
	_       [cacheLine]byte

	rounds rounds
	_      [cacheLine]byte

	updates        sync.Mutex // where calls of Update queue; see Tx.begin
	queryCallbacks sync.Mutex // see transactOn
	viewsMu        sync.Mutex
	views          list.List // when each open view was taken, oldest first

	awaitRuns atomic.Uint64 // counts the runs of Await's functions

	hookRunner atomic.Pointer[func(hook func())] // nil unless the database is a replica
	oldEntry   atomic.Bool                       // see SetOldFormat

	endOnce  sync.Once
	endCause error // set before closing is closed

	clock clock

	closeOnce sync.Once
	closeErr  error
}

var errDatabaseClosed = fmt.Errorf("the database is %w", errs.ErrClosed)

// New returns a database in memory. It panics if a table refers to one that is not among the plans.
func New(plans []*keyplan.Plan) *DB {
	db, err := newDB(plans)
	if err != nil {
		panic(err)
	}
	return db
}

func newDB(plans []*keyplan.Plan) (*DB, error) {
	db := &DB{closing: make(chan struct{}), declared: len(plans)}
	for i, plan := range plans {
		db.tables = append(db.tables, newTable(db, i, plan))
	}
	return db, db.linkReferences()
}

// Live returns the database as readers are shown it at each moment.
func (db *DB) Live() Scope { return Scope{db: db} }

// latest is Live with the commits that are not synced yet. It is for code that decides what to write.
func (db *DB) latest() Scope { return Scope{db: db, latest: true} }

// Tables returns the declared tables in the order of their numbers.
func (db *DB) Tables() []*Table { return db.tables[:db.declared] }

// Store returns the store, or nil for a database in memory.
func (db *DB) Store() *persist.Store { return db.store }

// CheckOpen fails once Close has been called.
func (db *DB) CheckOpen() error {
	if db.closed.Load() {
		return errDatabaseClosed
	}
	return nil
}

// endWaits has watches and waits end with an error, once they have taken the commits so far.
func (db *DB) endWaits(cause error) {
	db.endOnce.Do(func() {
		db.endCause = cause
		close(db.closing)
	})
}

// ended returns the cause given to endWaits, or nil before that.
func (db *DB) ended() error {
	select {
	case <-db.closing:
		return db.endCause
	default:
		return nil
	}
}

func (db *DB) logger() *slog.Logger {
	if db.events == nil {
		return slog.Default()
	}
	return db.events
}

// syncThrough waits until an event is on disk, whatever the sync mode.
func (db *DB) syncThrough(event uint64) error {
	if db.log == nil || db.log.Synced() >= event {
		return nil
	}
	return db.log.Sync()
}

// Close waits for the writes under way, refuses later ones, and closes the store.
func (db *DB) Close() error {
	if db.store != nil {
		if err := db.store.RefuseInCallback(); err != nil {
			return err
		}
	}
	if err := db.betweenTransactions("Close", func() { db.closed.Store(true) }); err != nil {
		return err
	}
	db.closeOnce.Do(func() {
		db.stopSweepers()
		for _, t := range db.tables {
			t.refuse(errDatabaseClosed)
			t.recent.stop()
		}
		_ = db.settle(roundFor(db.tables), nil) // closing the store reports a failure
		// Only now has the last commit reached the watchers, which end once they have taken it.
		db.endWaits(errDatabaseClosed)
		if db.store != nil {
			db.closeErr = db.store.Close()
		}
	})
	return db.closeErr
}
