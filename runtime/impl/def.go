package impl

import (
	"github.com/worktable/worktable/persist/keyplan"
	"reflect"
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
	Arenas  arenas         // the *Arenas that Decode uses, if any
	// Reforms has the structs that have marshalers and are stored by their fields. Each function
	// unmarshals what an earlier generator stored, and writes the struct. The key is that stored type.
	Reforms map[string]func(e *Encoder, stored []byte) error

	row rowType
}

type arenas interface {
	prepare(*keyplan.Plan, reflect.Type)
}

// A Definition is a *Def of any types.
type Definition interface{ rowType() *rowType }

func (d *Def[R, K]) rowType() *rowType {
	d.row.prepare(d.Schema, reflect.TypeOf((*R)(nil)), d.Arenas, d.Reforms,
		func(e *Encoder, row any) { d.Encode(e, *row.(*R)) },
		func(encoded string, row any) {
			var zero R
			*row.(*R) = zero
			d.Decode(encoded, row.(*R))
		},
		d.Decode)
	return &d.row
}
