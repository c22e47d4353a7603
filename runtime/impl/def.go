package impl

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/schema"
)

// A Def is all that differs from one table to the next. R is the row and K its primary key.
// Rows are passed by value so that they stay off the heap. Decode fills one in place instead, which
// spares a scan the copy of each.
type Def[R, K any] struct {
	Schema  string // the JSON of a schema.Table
	Encode  func(*Encoder, R)
	Decode  func(row string, zero *R)
	Key     func(R) K
	KeyArgs func(*Args, K)
	AutoKey func(uint64) K // only for automatic keys
	Arenas  interface {
		prepare(*schema.Plan, reflect.Type)
	} // the *Arenas that Decode uses, if any
	// Reforms has the structs that have marshalers and are stored by their fields. Each function
	// unmarshals what an earlier generator stored, and writes the struct. The key is that stored type.
	Reforms map[string]func(e *Encoder, stored []byte) error

	once  sync.Once
	plan  *schema.Plan
	codec codec[R]
}

// A Definition is a *Def of any types.
type Definition interface {
	compiled() *schema.Plan
	recode(row string) (string, error)
	// stored also returns the migrations that are for other tables.
	stored(migrations []any) (table persist.Table, others []any)
}

func (d *Def[R, K]) compiled() *schema.Plan {
	d.once.Do(func() {
		table, err := schema.Parse([]byte(d.Schema))
		if err == nil {
			d.plan, err = schema.Compile(table)
		}
		if err != nil {
			panic(fmt.Errorf("worktable: the generated code is damaged; run go generate: %w", err))
		}
		d.plan.Reforms = reformsOf(d.Reforms)
		if table.HasMethods() {
			d.plan = d.withMethods(d.plan)
		}
		if d.Arenas != nil {
			d.Arenas.prepare(d.plan, reflect.TypeFor[R]())
		}
		d.codec = codec[R]{table: table.Name, encode: d.Encode, decode: d.Decode, flat: isFlat(table.Row)}
	})
	return d.plan
}

func reformsOf(generated map[string]func(*Encoder, []byte) error) map[string]schema.Reform {
	reforms := map[string]schema.Reform{}
	for stored, rewrite := range generated {
		reforms[stored] = func(content string) (string, error) {
			var e Encoder
			if err := rewrite(&e, []byte(content)); err != nil {
				return "", err
			}
			return string(e.Bytes()), e.Err()
		}
	}
	return reforms
}

func isFlat(typ *schema.Type) bool {
	switch typ.Kind {
	case schema.Struct:
		return !typ.Sparse && !slices.ContainsFunc(typ.Fields, func(f schema.Field) bool { return !isFlat(f.Type) })
	case schema.Array:
		return isFlat(typ.Elem)
	}
	return typ.Kind == schema.String || typ.Kind.Size() > 0
}

func (d *Def[R, K]) stored(migrations []any) (table persist.Table, others []any) {
	table.Plan = d.compiled()
	table.Zero = schema.ZerosOf(table.Plan, reflect.TypeFor[R]())
	var steps []func(int, schema.Record, *R) error
	for _, m := range migrations {
		if step, ok := m.(func(int, schema.Record, *R) error); ok {
			steps = append(steps, step)
		} else {
			others = append(others, m)
		}
	}
	if len(steps) == 0 {
		return table, others
	}
	var e Encoder
	table.Migrate = func(from int, old schema.Record, carried string) (string, error) {
		row := d.codec.decoded(carried)
		for _, step := range steps {
			if err := step(from, old, row); err != nil {
				return "", err
			}
		}
		e.Reset()
		d.Encode(&e, *row)
		return string(e.Bytes()), e.Err()
	}
	return table, others
}
