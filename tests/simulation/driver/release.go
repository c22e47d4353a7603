package driver

import (
	"encoding/json"
	"reflect"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/model"
)

// Code is what reflection cannot reach of a generated package: its functions, and instances of generic ones.
type Code struct {
	open     func(dir string, opts ...wt.Option) (Store, error)
	once     func(name string, fn func(tx reflect.Value) error) wt.Option
	rowTypes []RowType
}

// CodeOf takes a package's DBTx, its OpenDB, and the types of its rows in order.
func CodeOf[Tx any, DB Store](open func(string, ...wt.Option) (DB, error), rowTypes ...RowType) Code {
	return Code{
		open: func(dir string, opts ...wt.Option) (Store, error) { return open(dir, opts...) },
		once: func(name string, fn func(reflect.Value) error) wt.Option {
			return wt.Once(name, func(tx *Tx) error { return fn(reflect.ValueOf(tx)) })
		},
		rowTypes: rowTypes,
	}
}

// A RowType is a table's struct.
type RowType struct {
	goType  reflect.Type
	sortBy  func(query any, key func(row reflect.Value) int64) any
	migrate func(fn func(old wt.Record, row reflect.Value) error) wt.Option
}

// RowTypeOf returns that of a struct.
func RowTypeOf[R any]() RowType {
	return RowType{
		goType: reflect.TypeFor[R](),
		sortBy: func(query any, key func(reflect.Value) int64) any {
			return wt.SortBy(query.(wt.Query[R]), func(row R) int64 { return key(reflect.ValueOf(row)) })
		},
		migrate: func(fn func(wt.Record, reflect.Value) error) wt.Option {
			return wt.Migrate(func(_ int, old wt.Record, row *R) error { return fn(old, reflect.ValueOf(row).Elem()) })
		},
	}
}

// A Release is one generated package.
type Release struct {
	code   Code
	codecs []*rowCodec // by table
}

// NewRelease pairs a package with its description.
func NewRelease(code Code, p *declare.Program, release declare.Release) *Release {
	r := &Release{code: code}
	for n, rowType := range code.rowTypes {
		r.codecs = append(r.codecs, newRowCodec(rowType, p.Tables[n], release))
	}
	return r
}

// Open is OpenDB.
func (r *Release) Open(dir string, opts ...wt.Option) (*DB, error) {
	store, err := r.code.open(dir, opts...)
	if err != nil {
		return nil, err
	}
	return &DB{store, Scope{r, reflect.ValueOf(store)}}, nil
}

// Once is wt.Once.
func (r *Release) Once(name string, fn func(Tx) error) wt.Option {
	return r.code.once(name, func(tx reflect.Value) error { return fn(Tx{Scope{r, tx}}) })
}

// Migrate is wt.Migrate.
func (r *Release) Migrate(t *declare.Table, fn func(old wt.Record, row *model.Row) (*model.Row, error)) wt.Option {
	c := r.codecs[t.Number]
	return c.migrate(func(old wt.Record, row reflect.Value) error {
		migrated, err := fn(old, c.decode(row))
		row.Set(c.encode(migrated))
		return err
	})
}

// JSON returns some rows as encoding/json writes the release's struct.
func (r *Release) JSON(t *declare.Table, rows []*model.Row) ([]byte, error) {
	return json.Marshal(r.codecs[t.Number].encodeAll(rows).Interface())
}
