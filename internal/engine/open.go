package engine

import (
	"context"
	"fmt"
	"reflect"

	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
	"github.com/worktable/worktable/internal/index"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/schema"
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
	Run func(from int, old schema.Record, row any) error
}

// Open returns the database that is stored in dir. It fills in the tables' loaders. codecs has one
// for each table, or is nil for a caller without Go types, in which case no row expires.
func Open(ctx context.Context, dir string, tables []persist.Table, codecs []*Codec, opts persist.Options) (*DB, error) {
	plans := make([]*schema.Plan, len(tables))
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
	store, err := persist.Open(ctx, dir, tables, opts)
	if err != nil {
		return nil, err
	}
	db.store, db.log, db.events = store, store.Log(), opts.Logger
	if codecs == nil {
		db.sweeper.stop()
	}
	if err := db.finishOpen(ctx, opts.ReadOnly); err != nil {
		_ = db.Close() // the first error is the one that matters
		return nil, err
	}
	return db, nil
}

func (db *DB) finishOpen(ctx context.Context, readOnly bool) error {
	for _, t := range db.tables {
		if !t.plan.Table.Persist {
			continue
		}
		if err := t.finishLoad(ctx); err != nil {
			return err
		}
		if readOnly {
			t.refuse(fmt.Errorf("the store was opened %w", errs.ErrReadOnly))
		}
	}
	if err := db.checkAllReferences(ctx); err != nil || readOnly {
		return err
	}
	if err := db.sweeper.sweep(ctx); err != nil {
		return err
	}
	return db.repackSparse(ctx, sparseAtOpen)
}

// finishLoad works out all that the store does not keep.
func (t *Table) finishLoad(ctx context.Context) error {
	store, c := t.db.store, t.contents.Load()
	t.log, t.id, t.stored, t.recent = store.Log(), store.TableID(t.number), true, nil
	if t.revised {
		t.revision = store.Revision(t.number)
	}
	count := func() {
		for link, v := range c.rows {
			lane := t.laneOf(link)
			lane.rows++
			lane.bytes += int64(v.size)
		}
		c.freeVacantLinks()
	}
	return c.build(ctx, count, func(x *tableIndex) bool { return x.number > 0 && !x.Persist })
}

// A loader receives a table's stored state, before anyone else can see the table.
type loader struct{ table *Table }

func (l loader) Begin(links uint32, auto uint64) {
	l.table.contents.Load().links.next.Store(uint64(links))
	l.table.auto.Store(auto)
}

func (l loader) Row(link uint32, row string) {
	l.table.contents.Load().current.slot(link).Store(newVersion(row))
}

func (l loader) Index(number int, entries index.Map) {
	l.table.contents.Load().indexes[number].use(entries)
}

func (l loader) Congee(number int, tree *congee.Tree) { l.Index(number, tree) }

func (l loader) Arctic(number int, tree *arctic.Tree) { l.Index(number, tree) }

func (l loader) Sorted(number int, key string, link uint32) {
	l.table.contents.Load().indexes[number].entries.(index.Appender).Append(key, link)
}
