package driver

import (
	"context"
	"io"
	"reflect"
	"time"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
)

// A Store is the methods that all generated databases have alike.
type Store interface {
	persist.Holder
	Close() error
	Sync() error
	Checkpoint(context.Context) error
	Compact(context.Context) error
	Verify(context.Context) error
	Backup(context.Context, io.Writer) error
	DropTable(name string) error
	Stats() wt.Stats
}

// A Scope is whatever has the tables as its fields. The methods of the types that embed it are the generated ones.
type Scope struct {
	release *Release
	value   reflect.Value
}

type (
	// A DB is a generated *DB.
	DB struct {
		Store
		Scope
	}
	// A View is a generated *DBView.
	View struct{ Scope }
	// A Tx is a generated *DBTx.
	Tx struct{ Scope }
)

// Table returns the field of a table.
func (s Scope) Table(t *declare.Table) Table {
	return Table{s.release.codecs[t.Number], s.release, s.value.Elem().FieldByName(t.Member())}
}

func (s Scope) other(value reflect.Value) Scope { return Scope{s.release, value} }

// Fork works on a database and on a view.
func (s Scope) Fork() Tx { return Tx{s.other(call(s.value, "Fork")[0])} }

func (db *DB) View() View { return View{db.other(call(db.value, "View")[0])} }

func (db *DB) ViewAt(at time.Time) (View, error) {
	results := call(db.value, "ViewAt", at)
	return View{db.other(results[0])}, errorOf(results)
}

func (v View) Close() { call(v.value, "Close") }

func (db *DB) Await(ctx context.Context, fn func(View) bool) error {
	t := parameter(db.value, "Await", 1)
	return errorOf(call(db.value, "Await", ctx, reflect.MakeFunc(t, func(args []reflect.Value) []reflect.Value {
		return []reflect.Value{reflect.ValueOf(fn(View{db.other(args[0])})), reflect.Zero(t.Out(1))}
	})))
}

func (db *DB) Update(fn func(Tx) error) error { return errorOf(call(db.value, "Update", db.body(fn))) }

func (db *DB) Transact(ctx context.Context, fn func(Tx) error, tables ...*declare.Table) error {
	return errorOf(call(db.value, "Transact", db.withTables(tables, ctx, db.body(fn))...))
}

func (db *DB) Begin(ctx context.Context, tables ...*declare.Table) (Tx, error) {
	results := call(db.value, "Begin", db.withTables(tables, ctx)...)
	return Tx{db.other(results[0])}, errorOf(results)
}

func (db *DB) body(fn func(Tx) error) reflect.Value {
	return reflect.MakeFunc(parameter(db.value, "Update", 0), func(args []reflect.Value) []reflect.Value {
		err := fn(Tx{db.other(args[0])})
		return []reflect.Value{reflect.ValueOf(&err).Elem()}
	})
}

func (db *DB) withTables(tables []*declare.Table, args ...any) []any {
	for _, t := range tables {
		args = append(args, db.Table(t).value)
	}
	return args
}

func (tx Tx) Commit() error      { return errorOf(call(tx.value, "Commit")) }
func (tx Tx) Rollback()          { call(tx.value, "Rollback") }
func (tx Tx) OnCommit(fn func()) { call(tx.value, "OnCommit", fn) }
