package engine

import (
	"context"
	"fmt"
	"reflect"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/wal/errs"
)

// Config is what the options of OpenDB fill in.
type Config struct {
	persist.Options
	Context    context.Context
	Migrations []Migration
	Invalid    error // an option was given a value that makes no sense
}

// A Migration is the function of wt.Migrate. Run takes a pointer to a Row.
type Migration struct {
	Row reflect.Type
	Run func(from int, old rowcodec.Record, row any) error
}

// Open returns the database that is stored in dir. It fills in the tables' loaders. codecs has one
// for each table, or is nil for a caller without Go types, in which case no row expires.
func Open(ctx context.Context, dir string, tables []persist.Table, codecs []*Codec, opts persist.Options) (*DB, error) {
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
	opts.LoadReferrer = db.addUndeclared
	store, err := persist.Open(ctx, dir, tables, opts)
	if err != nil {
		return nil, err
	}
	db.store, db.log, db.events = store, store.Log(), opts.Logger
	_ = db.linkReferences() // again, for the undeclared tables, which cannot make it fail
	if codecs == nil {
		db.stopSweepers()
	}
	if err := db.finishOpen(ctx, opts); err != nil {
		_ = db.Close() // the first error is the one that matters
		return nil, err
	}
	return db, nil
}

func (db *DB) finishOpen(ctx context.Context, opts persist.Options) error {
	for _, t := range db.tables {
		if !t.plan.Table.Persist {
			continue
		}
		if err := t.finishLoad(ctx); err != nil {
			return err
		}
		if opts.ReadOnly {
			t.refuse(fmt.Errorf("the store was opened %w", errs.ErrReadOnly))
		}
	}
	if opts.ReadOnly {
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
