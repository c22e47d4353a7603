package keyplan

import (
	"slices"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// A route leads from the start of an encoded row, or of an element in it, to one value.
type route struct {
	offset int // fixed bytes before the first hop
	hops   []hop
}

// A hop gets past something that differs from row to row, and then past some fixed bytes.
type hop struct {
	kind  hopKind
	shape *rowcodec.Shape
	field int // of intoSparse
	then  int
}

type hopKind uint8

const (
	overString  hopKind = iota // the most common value whose length varies
	overValue                  // any other
	intoPointer                // a pointer's marker, unless it is nil
	intoSparse                 // all before one field of a struct that leaves out its zero fields
)

// with returns the route with one more hop. Routes share their beginnings, so none is changed in place.
func (r route) with(h hop) route { return route{r.offset, append(slices.Clip(r.hops), h)} }

// past returns the route to what follows a value of shape s.
func (r route) past(s *rowcodec.Shape) route {
	switch {
	case s.Kind == schema.String:
		return r.with(hop{kind: overString, shape: s})
	case s.Size == rowcodec.Variable:
		return r.with(hop{kind: overValue, shape: s})
	case len(r.hops) == 0:
		r.offset += s.Size
	default:
		r.hops = slices.Clone(r.hops)
		r.hops[len(r.hops)-1].then += s.Size
	}
	return r
}

// toField returns the route to field i of the struct that r leads to.
func (r route) toField(s *rowcodec.Shape, i int) route {
	if s.Sparse {
		return r.with(hop{kind: intoSparse, shape: s, field: i})
	}
	for _, before := range s.Fields[:i] {
		r = r.past(before)
	}
	return r
}

// locate returns data from the value on, or "" if a nil pointer is in the way.
// Every key value takes at least a byte, so the two cannot be confused.
func (r *route) locate(data string) string {
	if len(r.hops) == 0 {
		return data[r.offset:]
	}
	return r.follow(data)
}

// offsetIn is locate for a route that passes no pointer.
func (r *route) offsetIn(data string) int {
	if len(r.hops) == 0 {
		return r.offset
	}
	return len(data) - len(r.follow(data))
}

// follow passes short strings in a loop that makes no call, since most routes have no other hop.
func (r *route) follow(data string) string {
	at := r.offset
	for i, h := range r.hops {
		if h.kind != overString || data[at] >= 0x80 {
			return followHops(r.hops[i:], data[at:])
		}
		at += 1 + int(data[at]) + h.then
	}
	return data[at:]
}

func followHops(hops []hop, data string) string {
	for i := range hops {
		switch h := &hops[i]; {
		case h.kind == intoPointer:
			target, ok := h.shape.Target(data)
			if !ok {
				return ""
			}
			data = target[h.then:]
		case h.kind == intoSparse:
			data = h.shape.Field(data, h.field)[h.then:]
		case h.kind == overString && data[0] < 0x80:
			data = data[1+int(data[0])+h.then:]
		default:
			data = data[h.shape.LengthOf(data)+h.then:]
		}
	}
	return data
}

// A spot is where a value lies that may be nil.
type spot struct {
	route
	valid    []route // to the Valid field of each nullable struct around the value
	modifier *route  // of a nullable time that has one
}

// find returns data from the value on, or "" if it is nil.
func (s *spot) find(data string) string {
	for i := range s.valid {
		if valid := s.valid[i].locate(data); valid == "" || valid[0] == 0 {
			return ""
		}
	}
	if s.modifier != nil {
		return s.modified(data)
	}
	return s.locate(data)
}
