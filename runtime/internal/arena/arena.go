package arena

import (
	"github.com/worktable/worktable/persist/rowcodec"
	"reflect"
	"unsafe"
)

// An Arena hands out the memory of one decoded row.
type Arena struct {
	plan  *Plan
	tally rowcodec.Tally
	needs [2][]need // by valueType.group
	slabs []slab
	last  int // the slab that served last; values come in about the order of the slabs
}

// A slab is an array of one type, of which the first bytes are given away.
type slab struct {
	typ         uintptr // see identity
	start       unsafe.Pointer
	size, given uintptr
}

// Open allocates what a valid row needs. The caller closes the arena once the row is decoded.
func (p *Plan) Open(row string) *Arena {
	a := p.idle.Get().(*Arena)
	p.census.Count(&a.tally, row)
	for _, number := range a.tally.Found {
		needs := &a.needs[p.types[number].group]
		*needs = append(*needs, need{number, roundUp(a.tally.Counts[number])})
		a.tally.Counts[number] = 0
	}
	a.allocate()
	return a
}

// allocate makes a block for each group, and cuts slabs from them in the order of the row.
func (a *Arena) allocate() {
	var groups [len(a.needs)]struct {
		*block
		whole unsafe.Pointer
		next  int // of its needs
	}
	for i, needs := range a.needs {
		if len(needs) == 0 {
			continue
		}
		if b := a.plan.blockFor(needs); b != nil {
			groups[i].block, groups[i].whole = b, reflect.New(b.typ).UnsafePointer()
		}
	}
	for _, number := range a.tally.Found {
		typ := &a.plan.types[number]
		g := &groups[typ.group]
		n := a.needs[typ.group][g.next]
		s := slab{typ: typ.identity, size: uintptr(n.count) * typ.size}
		if g.block != nil {
			s.start = unsafe.Add(g.whole, g.offsets[g.next])
		} else {
			s.start = reflect.New(a.plan.arrayFor(n)).UnsafePointer()
		}
		a.slabs = append(a.slabs, s)
		g.next++
	}
}

// Close forgets the row's memory.
func (a *Arena) Close() {
	clear(a.slabs)
	a.tally.Found, a.slabs, a.last = a.tally.Found[:0], a.slabs[:0], 0
	a.needs[withPointers], a.needs[withoutPointers] = a.needs[withPointers][:0], a.needs[withoutPointers][:0]
	a.plan.idle.Put(a)
}

// Take returns n zero values of a type that has the given size, or nil if the caller has to allocate them.
//
// Using the result as such values is sound whatever the census counted: it lies inside an array that
// was allocated with this very type, and no part of that is given twice.
func (a *Arena) Take(typ reflect.Type, size uintptr, n int) unsafe.Pointer {
	if a == nil || n == 0 || uint64(n)*uint64(size) > maxRun {
		return nil
	}
	size *= uintptr(n)
	i, wanted := a.last, identity(typ)
	for range a.slabs {
		if s := &a.slabs[i]; s.typ == wanted {
			if size > s.size-s.given {
				return nil
			}
			a.last, s.given = i, s.given+size
			return unsafe.Add(s.start, s.given-size)
		}
		i++
		if i == len(a.slabs) {
			i = 0
		}
	}
	return nil
}
