// Package rowcodec reads, checks, builds and prints encoded rows, from their table's description alone.
// Package schema gives the encoding.
//
// This package serves the runtime and the commands. Programs do not import it, and its API may change.
package rowcodec

import (
	"errors"

	"github.com/worktable/worktable/persist/schema"
)

// A Layout is a checked description of a table's rows. It is immutable.
// Except for Validate and Skip, its methods assume valid rows.
type Layout struct {
	Table  *schema.Table
	Row    *Shape
	Shapes map[*schema.Type]*Shape // of every type in Table

	read func(*schema.Field) // see NotingReads
}

// NewLayout checks the types of a description. The description must not change afterwards.
func NewLayout(t *schema.Table) (l Layout, err error) {
	l = Layout{Table: t, Shapes: map[*schema.Type]*Shape{}}
	ss := shapes{table: t, of: l.Shapes}
	if l.Row, err = ss.build(t.Row, 0); err != nil {
		return l, err
	}
	if l.Row.Kind != schema.Struct {
		return l, errors.New("a row must be a struct")
	}
	for _, s := range l.Shapes {
		if err := s.measure(0); err != nil {
			return l, err
		}
	}
	return l, nil
}

func (l *Layout) Pointee(typ *schema.Type) (target *schema.Type, pointers int) {
	typ = l.Table.Resolve(typ)
	for ; typ.Kind == schema.Pointer && pointers < schema.MaxDepth; pointers++ {
		typ = l.Table.Resolve(typ.Elem)
	}
	return typ, pointers
}
