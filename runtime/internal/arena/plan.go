// Package arena gives a decoded row two allocations for all of its pointers and slices.
//
// A census of the encoded row says how many values of each type it needs. They are allocated
// together as structs of arrays, whose types are made with reflect, so the garbage collector knows
// every pointer in them. An arena serves one result, so no two results share memory.
package arena

import (
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// maxRun is the most bytes that one slice or pointer takes from an arena. A longer one is worth an
// allocation of its exact size.
const maxRun = 4 << 10

// A Plan makes the arenas of one table.
type Plan struct {
	census *rowcodec.Census
	types  []valueType // by the census's numbers
	blocks [blockSlots]atomic.Pointer[block]
	idle   sync.Pool
}

type valueType struct {
	reflect.Type
	identity, size uintptr
	group          int
}

// The two groups of types are allocated apart. cgo judges a pointer by the whole allocation that it lies
// in, and would panic at a row's []byte that had Go pointers for neighbours.
const (
	withPointers = iota
	withoutPointers
)

func groupOf(typ reflect.Type) int {
	switch typ.Kind() {
	case reflect.Array:
		return groupOf(typ.Elem())
	case reflect.Struct:
		for f := range typ.Fields() {
			if groupOf(f.Type) == withPointers {
				return withPointers
			}
		}
	case reflect.Pointer, reflect.UnsafePointer, reflect.String, reflect.Slice, reflect.Map, reflect.Interface, reflect.Func, reflect.Chan:
		return withPointers
	}
	return withoutPointers
}

// identity returns the address of a type's descriptor, which is cheaper to compare than the interface
// around it. No two types share one, and descriptors never move.
func identity(typ reflect.Type) uintptr { return reflect.ValueOf(typ).Pointer() }

// NewPlan returns the plan for a table whose rows have the Go type row.
func NewPlan(table *keyplan.Plan, row reflect.Type) *Plan {
	c := classifier{table: table.Table, classes: map[*schema.Type]rowcodec.Class{}, numbers: map[reflect.Type]int{}, seen: map[*schema.Type]bool{}}
	c.walk(table.Table.Row, row)
	p := &Plan{census: table.Census(c.classes), types: c.types}
	p.idle.New = func() any { return &Arena{plan: p, tally: rowcodec.Tally{Counts: make([]int, len(p.types))}} }
	return p
}

// A classifier walks a description and its Go type side by side.
type classifier struct {
	table   *schema.Table
	classes map[*schema.Type]rowcodec.Class
	types   []valueType
	numbers map[reflect.Type]int
	seen    map[*schema.Type]bool
}

func (c *classifier) walk(typ *schema.Type, goType reflect.Type) {
	typ = c.table.Resolve(typ)
	if c.seen[typ] {
		return
	}
	c.seen[typ] = true
	switch typ.Kind {
	case schema.Pointer, schema.Slice:
		c.add(typ, goType.Elem())
	case schema.Bytes, schema.Binary, schema.Text, schema.JSON, schema.Proto, schema.Codec:
		c.add(typ, reflect.TypeFor[byte]())
	}
	for _, f := range typ.Fields {
		if !f.IsMethod() {
			field, _ := goType.FieldByName(f.Name)
			c.walk(f.Type, field.Type)
		}
	}
	if typ.Key != nil {
		c.walk(typ.Key, goType.Key())
	}
	if typ.Elem != nil {
		c.walk(typ.Elem, goType.Elem())
	}
}

func (c *classifier) add(typ *schema.Type, value reflect.Type) {
	if value.Size() == 0 {
		return
	}
	number, known := c.numbers[value]
	if !known {
		number = len(c.types)
		c.numbers[value], c.types = number, append(c.types, valueType{value, identity(value), value.Size(), groupOf(value)})
	}
	c.classes[typ] = rowcodec.Class{Number: number, Limit: int(maxRun / value.Size())}
}
