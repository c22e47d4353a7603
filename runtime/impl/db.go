package impl

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	wt "github.com/worktable/worktable/runtime"
)

// Unexported names for what DB embeds keep them out of the generated database's fields.
type (
	engineRef   = engine.Ref
	storeHandle = persist.Handle
)

// DB is embedded in a generated database. Its methods are not inlined, for the reason that engine.Ref gives.
type DB struct {
	engineRef
	storeHandle
}

// A Scope is a database as it is now, in a view, or in a transaction.
type Scope = engine.Scope

// New returns a database in memory. A table's number is its position in defs.
func New(defs ...*Def) DB {
	plans := make([]*keyplan.Plan, len(defs))
	for i, def := range defs {
		plans[i] = def.rowType().plan
	}
	db := engine.New(plans)
	for i, t := range db.Tables() {
		t.Codec = &defs[i].rowType().codec
	}
	return DB{engineRef: engine.NewRef(db)}
}

// Open creates or recovers the database in dir. txOf is the generated func(Scope) *DBTx.
func Open(dir string, opts []wt.Option, txOf any, defs ...*Def) (DB, error) {
	var config engine.Config
	for _, opt := range opts {
		if opt != nil {
			opt(&config)
		}
	}
	if config.Invalid != nil {
		return DB{}, config.Invalid
	}
	if err := config.BindOnce(txOf); err != nil {
		return DB{}, err
	}
	if config.Context == nil {
		config.Context = context.Background()
	}
	tables, codecs, unclaimed := make([]persist.Table, len(defs)), make([]*engine.Codec, len(defs)), config.Migrations
	for i, def := range defs {
		row := def.rowType()
		tables[i], unclaimed = row.stored(unclaimed)
		codecs[i] = &row.codec
	}
	if len(unclaimed) > 0 {
		return DB{}, fmt.Errorf("%w: Migrate was given a function of *%v, whose row is not a table of this database", wt.ErrSchema, unclaimed[0].Row)
	}
	db, err := config.Open(dir, tables, codecs)
	if err != nil {
		return DB{}, err
	}
	return DB{engine.NewRef(db), persist.NewHandle(db.Store())}, nil
}

// StoreOption reaches settings of the store that exist for this module's tests and probes.
func StoreOption(set func(*persist.Options)) wt.Option {
	return func(c *engine.Config) { set(&c.Options) }
}

// Live returns the scope of the database itself.
func Live(db DB) Scope { return engine.Of(db.engineRef).Live() }

// View returns the database at this instant.
func View(db DB) Scope { return engine.Of(db.engineRef).View() }

// CloseView ends a view. Later calls do nothing.
func CloseView(s Scope) { s.CloseView() }

// Await runs fn on a view, and again after each commit that touches what it read, until it is done.
func Await(ctx context.Context, db DB, fn func(Scope) (done bool, err error)) error {
	return engine.Of(db.engineRef).Await(ctx, fn)
}

// Close syncs all earlier writes and lets go of the store. Later writes give wt.ErrClosed, and reads
// see the last state. Calling it again returns the same result.
//
//go:noinline
func (db DB) Close() error { return engine.Of(db.engineRef).Close() }

var errNoStore = fmt.Errorf("%w: the database is in memory and has no store", errors.ErrUnsupported)

// onStore runs fn if there is a store, and otherwise returns inMemory.
func onStore(db DB, inMemory error, fn func(*persist.Store) error) error {
	e := engine.Of(db.engineRef)
	if err := e.CheckOpen(); err != nil {
		return err
	}
	if e.Store() == nil {
		return inMemory
	}
	return fn(e.Store())
}

// Sync returns once all earlier writes are on disk.
//
//go:noinline
func (db DB) Sync() error {
	return onStore(db, nil, func(*persist.Store) error { return engine.Of(db.engineRef).Sync() })
}

// Checkpoint folds the log into the checkpoint now, as otherwise happens in the background.
//
//go:noinline
func (db DB) Checkpoint(ctx context.Context) error {
	return onStore(db, nil, func(s *persist.Store) error { return s.Checkpoint(ctx) })
}

// Compact frees the disk space of replaced rows now, as otherwise happens in the background. It also gives
// back the memory of any table that has lost half of its rows or more, whose writers wait meanwhile.
//
//go:noinline
func (db DB) Compact(ctx context.Context) error {
	compact := func(s *persist.Store) error { return s.Compact(ctx) }
	// The files come first, since a repack logs the rows that it moves, and the disk may be nearly full.
	if err := onStore(db, nil, compact); err != nil {
		return err
	}
	if repacked, err := engine.Of(db.engineRef).Repack(ctx); err != nil || !repacked {
		return err
	}
	return onStore(db, nil, compact)
}

// Verify checks every index against the rows, every reference, and every file against its checksums.
//
//go:noinline
func (db DB) Verify(ctx context.Context) error {
	if err := engine.Of(db.engineRef).Verify(ctx); err != nil {
		return err
	}
	return onStore(db, nil, func(s *persist.Store) error { return s.Verify(ctx) })
}

// Backup writes a consistent copy of the stored tables to w, while writes go on. wt.Restore reads it.
//
//go:noinline
func (db DB) Backup(ctx context.Context, w io.Writer) error {
	return onStore(db, errNoStore, func(s *persist.Store) error { return s.Backup(ctx, w) })
}

// DropTable deletes a stored table that this program does not declare.
//
//go:noinline
func (db DB) DropTable(name string) error {
	return onStore(db, errNoStore, func(*persist.Store) error { return engine.Of(db.engineRef).DropTable(name) })
}
