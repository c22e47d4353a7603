package runtime

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/rowcodec"
)

// An Option changes how OpenDB opens a store.
type Option func(*engine.Config)

// WithSyncInterval makes writes return, and readers see them, at once. They reach the disk within d, and
// a crash leaves a prefix of the commits. With a d of 0, the default, each write waits for its sync, and
// no reader sees it before.
func WithSyncInterval(d time.Duration) Option {
	return func(c *engine.Config) {
		c.SyncInterval = d
		if d < 0 {
			c.Invalid = fmt.Errorf("WithSyncInterval: %v is negative", d)
		}
	}
}

// WithCheckpointBytes sets the size of log that starts a checkpoint. With an n of 0, the default,
// that size grows with the data.
func WithCheckpointBytes(n int64) Option {
	return func(c *engine.Config) {
		c.CheckpointBytes = n
		if n < 0 {
			c.Invalid = fmt.Errorf("WithCheckpointBytes: %d is negative", n)
		}
	}
}

// ReadOnly opens a store without changing any file. Writes to its tables give ErrReadOnly.
func ReadOnly() Option { return func(c *engine.Config) { c.ReadOnly = true } }

// MustExist makes a missing store an error that matches fs.ErrNotExist, instead of a new store.
func MustExist() Option { return func(c *engine.Config) { c.MustExist = true } }

// WithContext lets ctx cancel a long open or migration. It has no effect once OpenDB has returned.
func WithContext(ctx context.Context) Option { return func(c *engine.Config) { c.Context = ctx } }

// WithLogger reports background work and its failures to logger. Without it, warnings and errors go to
// slog.Default().
func WithLogger(logger *slog.Logger) Option { return func(c *engine.Config) { c.Logger = logger } }

// Progress says how far some long work has come.
type Progress struct {
	Task        string // what is being done
	Table       string // empty if the work is not on one table
	Done, Total int64  // in the task's own unit
}

// WithProgress calls report during long work, one call at a time. The work waits while it runs.
func WithProgress(report func(Progress)) Option {
	return func(c *engine.Config) {
		c.Progress = nil
		if report != nil {
			c.Progress = func(p persist.Progress) { report(Progress(p)) }
		}
	}
}

// AllowDrop names stored fields, as "Order.Note", that may be discarded because the struct lacks them.
// "Order.history" names a table's kept history, which then goes if its tag is gone or it cannot be converted.
func AllowDrop(fields ...string) Option {
	return func(c *engine.Config) { c.AllowDrop = append(c.AllowDrop, fields...) }
}

// KeepTable says that a stored table is meant to stay although this program does not declare it.
// Without it, creating a new table beside that one is ErrSchema, since a renamed struct would look
// like lost data.
func KeepTable(name string) Option {
	return func(c *engine.Config) { c.Keep = append(c.Keep, name) }
}

// RenamedTable renames a stored table at open. Once that is done it has no effect.
func RenamedTable(from, to string) Option {
	return func(c *engine.Config) { c.Renames = append(c.Renames, persist.Rename{From: from, To: to}) }
}

// Migrate runs fn on every row of R's table when its version is above the stored one, from. row
// holds what carried over by name, and old is the row as it was stored. If fn fails, so does OpenDB,
// and the store stays as it was. Several migrations of one table run in the order given.
//
// A stored field that does not carry over must be read with old.Get, or named by AllowDrop. Otherwise
// OpenDB gives ErrSchema.
func Migrate[R any](fn func(from int, old Record, row *R) error) Option {
	return func(c *engine.Config) {
		run := func(from int, old Record, row any) error { return fn(from, old, row.(*R)) }
		c.Migrations = append(c.Migrations, engine.Migration{Row: reflect.TypeFor[R](), Run: run})
		if fn == nil {
			c.Invalid = fmt.Errorf("wt.Migrate: the %T is nil", fn)
		}
	}
}

// Once runs fn once for each store, a new one too, which then remembers the name. Tx is the database's
// transaction type. The functions that are due run in the order given, as one transaction, after the rows have
// been converted and before new references are checked. That takes effect together with the change of
// schema: if fn fails, so does OpenDB, and the store stays as it was.
func Once[Tx any](name string, fn func(tx *Tx) error) Option {
	bind := func(txOf any) (func(engine.Scope) error, error) {
		wrap, ok := txOf.(func(engine.Scope) *Tx)
		if !ok {
			return nil, fmt.Errorf("%w: wt.Once(%q) was given a %T, which takes no transaction of this database", ErrSchema, name, fn)
		}
		return func(scope engine.Scope) error { return fn(wrap(scope)) }, nil
	}
	return func(c *engine.Config) {
		c.Onces = append(c.Onces, engine.Once{Name: name, Bind: bind})
		if fn == nil || name == "" || !utf8.ValidString(name) {
			c.Invalid = fmt.Errorf("wt.Once(%q): it needs a name in UTF-8 and a function", name)
		}
	}
}

// DropRow is what a migration returns to leave a row out of the new table.
var DropRow = convert.ErrDropRow

// A Record is a row as an earlier version stored it, or a struct inside one.
//
// Its method Get(name string) (any, bool) returns a field by name, or by a path such as
// "Address.City". A value has the type that was stored, without its type name: int and uint are
// int64 and uint64, a pointer is its target or nil, a struct is a Record, and a marshaler is its
// []byte or string. Its method Fields() []string lists the names.
type Record = rowcodec.Record

// Restore makes a store in dir from what a database's Backup wrote. It refuses a stream that is
// damaged or cut short, and a directory that already holds a store.
func Restore(ctx context.Context, backup io.Reader, dir string) error {
	return persist.Restore(ctx, backup, dir)
}
