package engine

import (
	"context"
	"fmt"
	"reflect"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// Config is what the options of OpenDB fill in.
type Config struct {
	persist.Options
	Context    context.Context
	Migrations []Migration
	Onces      []Once
	Invalid    error // an option was given a value that makes no sense

	runOnce func(names []string, tx Scope) error // set by BindOnce
}

// A Migration is the function of wt.Migrate. Run takes a pointer to a Row.
type Migration struct {
	Row reflect.Type
	Run func(from int, old rowcodec.Record, row any) error
}

// Open returns the database that is stored in dir. It fills in the tables' loaders. codecs has one
// for each table, or is nil for a caller without Go types, in which case no row expires.
func Open(ctx context.Context, dir string, tables []persist.Table, codecs []*Codec, opts persist.Options) (*DB, error) {
	return (&Config{Options: opts, Context: ctx}).Open(dir, tables, codecs)
}

// Open is the function Open with all of OpenDB's options.
func (c *Config) Open(dir string, tables []persist.Table, codecs []*Codec) (*DB, error) {
	ctx, opts := c.Context, c.Options
	plans := make([]*keyplan.Plan, len(tables))
	for i := range tables {
		plans[i] = tables[i].Plan
	}
	db, err := newDB(plans)
	if err != nil {
		return nil, err
	}
	for i, t := range db.tables {
		tables[i].Loader = loader{t}
		if codecs != nil {
			t.Codec = codecs[i]
		}
	}
	opts.LoadReferrer, opts.LoadCarrying = db.addUndeclared, db.loadCarrying
	opts.RunOnce = func(store *persist.Store, names []string, commit func([]wal.Record) error) error {
		return db.runOnce(ctx, store, commit, func(tx Scope) error { return c.runOnce(names, tx) })
	}
	store, err := persist.Open(ctx, dir, tables, opts)
	if err != nil {
		return nil, err
	}
	db.events = opts.Logger
	if db.store == nil { // or runOnce has seen to it
		err = db.attach(ctx, store)
	}
	if codecs == nil {
		db.stopSweepers()
	}
	if err == nil {
		err = db.finishOpen(ctx, opts)
	}
	if err != nil {
		_ = db.Close() // the first error is the one that matters
		return nil, err
	}
	return db, nil
}

// attach follows the loading of the tables.
func (db *DB) attach(ctx context.Context, store *persist.Store) error {
	db.store, db.log = store, store.Log()
	_ = db.linkReferences() // again, for the undeclared tables, which cannot make it fail
	for _, t := range db.tables {
		if !t.plan.Table.Persist {
			continue
		}
		if err := t.finishLoad(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (db *DB) finishOpen(ctx context.Context, opts persist.Options) error {
	if opts.ReadOnly {
		for _, t := range db.tables {
			if t.stored {
				t.refuse(fmt.Errorf("the store was opened %w", errs.ErrReadOnly))
			}
		}
		return nil
	}
	if opts.SyncInterval == 0 {
		db.holdBackStoredTables()
	}
	for _, sw := range db.sweepers {
		if err := sw.sweepAtOpen(ctx); err != nil {
			return err
		}
	}
	_, err := db.repackSparse(ctx, sparseAtOpen)
	return err
}

// finishLoad works out all that the store does not keep.
func (t *Table) finishLoad(ctx context.Context) error {
	store, c := t.db.store, t.contents.Load()
	t.log, t.id, t.stored, t.recent = store.Log(), store.TableID(t.number), true, nil
	t.loadRevisions()
	if t.rowCount() < int(c.links.end()) {
		c.freeVacantLinks()
	}
	c.findSequence()
	var builds errgroup.Group
	for _, x := range c.indexes {
		if !x.loaded {
			builds.Go(func() error { return c.buildIndex(ctx, x) })
		}
	}
	return builds.Wait()
}
