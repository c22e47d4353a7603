package engine

import (
	"container/list"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A DB is a set of tables, and the store behind them if there is one.
type DB struct {
	tables []*Table
	store  *persist.Store
	log    *wal.Log
	events *slog.Logger
	number atomic.Uint64 // tells this database's transactions from others' on a stack
	closed atomic.Bool

	txMu    sync.Mutex // guards the next two as well
	scratch Scratch
	records []wal.Record

	publishMu sync.Mutex // held to lock the lanes of several tables
	viewsMu   sync.Mutex
	views     list.List // when each open view was taken, oldest first

	closeOnce sync.Once
	closeErr  error
}

// Config is what the options of OpenDB fill in.
type Config struct {
	persist.Options
	Context context.Context
	// Each is a func(from int, old schema.Record, row *R) error, for the R of some table.
	Migrations []any
	Invalid    error // an option was given a value that makes no sense
}

var (
	databases         atomic.Uint64
	errDatabaseClosed = fmt.Errorf("the database is %w", errs.ErrClosed)
)

// New returns a database in memory.
func New(plans []*schema.Plan) *DB {
	db := new(DB)
	db.number.Store(databases.Add(1) - 1)
	for i, plan := range plans {
		db.tables = append(db.tables, newTable(db, i, plan))
	}
	return db
}

// Open returns the database that is stored in dir. It fills in the tables' loaders.
func Open(ctx context.Context, dir string, tables []persist.Table, opts persist.Options) (*DB, error) {
	plans := make([]*schema.Plan, len(tables))
	for i := range tables {
		plans[i] = tables[i].Plan
	}
	db := New(plans)
	for i, t := range db.tables {
		tables[i].Loader = (*loader)(t)
	}
	store, err := persist.Open(ctx, dir, tables, opts)
	if err != nil {
		return nil, err
	}
	db.store, db.log, db.events = store, store.Log(), opts.Logger
	for i, t := range db.tables {
		if !t.plan.Table.Persist {
			continue
		}
		if err := t.finishLoad(ctx); err != nil {
			_ = store.Close() // the first error is the one that matters
			return nil, err
		}
		t.log, t.id = db.log, store.TableID(i)
		if opts.ReadOnly {
			t.refuse(fmt.Errorf("the store was opened %w", errs.ErrReadOnly))
		}
	}
	return db, nil
}

// Live returns the database as it is at each moment.
func (db *DB) Live() Scope { return Scope{db: db} }

// Tables returns the tables in the order of their numbers.
func (db *DB) Tables() []*Table { return db.tables }

// Store returns the store, or nil for a database in memory.
func (db *DB) Store() *persist.Store { return db.store }

// CheckOpen fails once Close has been called.
func (db *DB) CheckOpen() error {
	if db.closed.Load() {
		return errDatabaseClosed
	}
	return nil
}

func (db *DB) logger() *slog.Logger {
	if db.events == nil {
		return slog.Default()
	}
	return db.events
}

// settle waits until a write, and all that it saw, is as durable as the sync mode promises. One that
// logged nothing may still have seen any commit so far.
func (db *DB) settle(event uint64, outcome error) error {
	if event == 0 {
		event = db.log.Last()
	}
	if err := db.log.Settle(event); err != nil {
		if outcome != nil {
			return fmt.Errorf("%w; %w", outcome, err)
		}
		return err
	}
	return outcome
}

// Close waits for the writes under way, refuses later ones, and closes the store.
func (db *DB) Close() error {
	if err := db.lockTransactions("Close"); err != nil {
		return err
	}
	db.closed.Store(true)
	db.txMu.Unlock()
	db.closeOnce.Do(func() {
		for _, t := range db.tables {
			t.refuse(errDatabaseClosed)
			t.feed.close()
		}
		if db.store != nil {
			db.closeErr = db.store.Close()
		}
	})
	return db.closeErr
}

// Ref is embedded in every generated database, so that other packages of the runtime can reach its
// engine without the database gaining an exported name.
type Ref struct{ db *DB }

// A Holder embeds a Ref.
type Holder interface{ engine() *DB }

func (r Ref) engine() *DB { return r.db }

// NewRef returns a Ref to db.
func NewRef(db *DB) Ref { return Ref{db} }

// Of returns the engine of a generated database.
func Of(h Holder) *DB { return h.engine() }

// Sealed is embedded in interfaces that only the runtime implements, so that they can gain methods.
type Sealed interface{ sealed() }

// Seal implements Sealed.
type Seal struct{}

func (Seal) sealed() {}
