package impl

import (
	"github.com/worktable/worktable/persist/keyplan"
	"reflect"
)

// A Def is all that differs from one table to the next. Each any is a pointer to a row.
type Def struct {
	Schema string // the JSON of a schema.Table
	Row    any    // a nil one, for its type
	Encode func(e *Encoder, row any)
	Decode func(encoded string, row any)
	Arenas arenas // the *Arenas that Decode uses, if any
	// Readers has the messages and codecs, by the String of their types in the description.
	Readers map[string]Unmarshal
	// Reforms has the types that a store may hold in their other form. Each function reads that, and writes the
	// declared form. Its key is the String of the marshaled type that it reads, or the Name of the one that it writes.
	Reforms map[string]func(e *Encoder, stored []byte) error

	row rowType
}

type arenas interface {
	prepare(*keyplan.Plan, reflect.Type)
}

func (d *Def) rowType() *rowType {
	d.row.once.Do(func() { d.row.prepare(d) })
	return &d.row
}
