package impl

import (
	"reflect"
	"unsafe"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/runtime/internal/arena"
)

// Arenas lets a table's decoder make two allocations for all the pointers and slices of a row. The
// table's Def prepares it; until then each is allocated by itself.
type Arenas struct{ plan *arena.Plan }

func (a *Arenas) prepare(table *keyplan.Plan, row reflect.Type) { a.plan = arena.NewPlan(table, row) }

// OpenArena allocates the memory for the whole row. CloseArena follows once that is read.
func (d *Decoder) OpenArena(of *Arenas) {
	if of.plan != nil {
		d.arena = of.plan.Open(d.row)
	}
}

// CloseArena ends what OpenArena began.
func (d *Decoder) CloseArena() {
	if d.arena != nil {
		d.arena.Close()
		d.arena = nil
	}
}

// The casts below are sound because Take returns memory of exactly the type that it is given.

// copied reads n bytes into new memory. The result is never nil.
func (d *Decoder) copied(n int) []byte {
	at := d.arena.Take(reflect.TypeFor[byte](), 1, n)
	if at == nil {
		return []byte(d.take(n))
	}
	data := unsafe.Slice((*byte)(at), n)
	copy(data, d.take(n))
	return data
}

// MakePointer reads the start of a pointer into the nil *p, and reports whether an element follows.
//
//go:noinline
func MakePointer[P ~*E, E any](d *Decoder, p *P) bool {
	if !d.Bool() {
		return false
	}
	var element *E
	element = (*E)(d.arena.Take(reflect.TypeFor[E](), unsafe.Sizeof(*element), 1))
	if element == nil {
		element = new(E)
	}
	*p = element
	return true
}

// MakeSlice reads the start of a plain slice into the nil *s. The caller then reads each element.
func MakeSlice[S ~[]E, E any](d *Decoder, s *S) { makeSlice(d, s, d.uvarint()-1) }

// MakeFramed is MakeSlice for a framed slice.
func MakeFramed[S ~[]E, E any](d *Decoder, s *S) { makeSlice(d, s, d.Frame(d.uvarint()-1)) }

// makeSlice leaves no spare capacity, so an append cannot reach the slice's neighbour in the arena.
//
//go:noinline
func makeSlice[S ~[]E, E any](d *Decoder, s *S, n int) {
	if n < 0 {
		return
	}
	var first *E
	first = (*E)(d.arena.Take(reflect.TypeFor[E](), unsafe.Sizeof(*first), n))
	if first == nil {
		*s = make(S, n)
	} else {
		*s = unsafe.Slice(first, n)
	}
}
