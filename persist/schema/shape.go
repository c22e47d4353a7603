package schema

import (
	"errors"
	"fmt"
	"strings"
)

// variable is the size of a shape whose values differ in length.
const variable = -1

// maxTypeDepth bounds the recursion over a description that came from a file.
const maxTypeDepth = 1000

// maxOmitted is the longest zero value that a sparse struct leaves out.
const maxOmitted = 256

// An extent says how the end of a value is found.
type extent uint8

const (
	fixedExtent    extent = iota
	prefixedExtent        // a length, then bytes
	nilableExtent         // a length+1, then bytes
	pointerExtent
	fieldsExtent
	elementsExtent
)

// A shape is a checked Type with its references resolved and its size worked out.
type shape struct {
	kind      Kind
	size      int
	anyBytes  bool // every run of size bytes is a valid value
	sized     bool
	extent    extent
	sparse    bool
	framed    bool
	omittable bool   // a sparse struct leaves it out if it is zero
	zero      string // of an omittable shape
	length    int
	key, elem *shape
	fields    []*shape
}

// shapes builds the shapes of one table, each type once.
type shapes struct {
	table *Table
	of    map[*Type]*shape
}

func (ss *shapes) build(typ *Type, depth int) (*shape, error) {
	if typ == nil {
		return nil, errors.New("a type is missing")
	}
	if s := ss.of[typ]; s != nil {
		return s, nil
	}
	if depth > maxTypeDepth {
		return nil, errors.New("types nest too deeply")
	}
	if typ.Kind == Ref {
		target := ss.table.Types[typ.Name]
		if target == nil || target.Kind == Ref {
			return nil, fmt.Errorf("type %q is not described", typ.Name)
		}
		s, err := ss.build(target, depth+1)
		ss.of[typ] = s
		return s, err
	}
	s := &shape{kind: typ.Kind, length: typ.Len, sparse: typ.Sparse, framed: typ.Framed}
	if s.sparse && s.kind != Struct || s.framed && s.kind != Slice && s.kind != Map {
		return nil, fmt.Errorf("a %s cannot have that layout", s.kind)
	}
	ss.of[typ] = s
	var err error
	switch typ.Kind {
	case Map:
		if s.key, err = ss.build(typ.Key, depth+1); err != nil {
			return nil, err
		}
		s.elem, err = ss.build(typ.Elem, depth+1)
	case Array, Slice, Pointer:
		if typ.Len < 0 || typ.Len > MaxRow {
			return nil, fmt.Errorf("an array of %d elements is out of range", typ.Len)
		}
		s.elem, err = ss.build(typ.Elem, depth+1)
	case Struct:
		err = ss.buildFields(s, typ.Fields, depth)
	case String, Bytes, Addr, Binary, Text, JSON, Proto, Codec:
	default:
		if typ.Kind.Size() == 0 {
			err = fmt.Errorf("unknown kind %q", typ.Kind)
		}
	}
	return s, err
}

func (ss *shapes) buildFields(s *shape, fields []Field, depth int) error {
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		if f.Name == "" || seen[f.Name] {
			return fmt.Errorf("field name %q is empty or repeated", f.Name)
		}
		seen[f.Name] = true
		fs, err := ss.build(f.Type, depth+1)
		if err != nil {
			return err
		}
		s.fields = append(s.fields, fs)
	}
	return nil
}

// measure works out sizes. It follows only what a value contains directly, so running out of
// depth means that a type contains itself.
func (s *shape) measure(depth int) error {
	if s.sized {
		return nil
	}
	if depth > maxTypeDepth {
		return errors.New("a type contains itself")
	}
	parts, times := s.fields, 1
	switch s.kind {
	case Struct:
	case Array:
		parts, times = []*shape{s.elem}, s.length
	default:
		s.sized = true
		s.size = s.kind.Size()
		if s.size == 0 {
			s.size = variable
		}
		s.anyBytes = s.size != variable && s.kind != Bool && s.kind != Time
		s.extent = s.extentOf()
		s.zero, s.omittable = zeroOf(s.kind)
		return nil
	}
	size, anyBytes := 0, true
	for _, part := range parts {
		if err := part.measure(depth + 1); err != nil {
			return err
		}
		anyBytes = anyBytes && part.anyBytes
		if size == variable || part.size == variable {
			size = variable
		} else if size += part.size * times; size > MaxRow {
			return fmt.Errorf("a value takes more than the %d bytes that a row may", MaxRow)
		}
	}
	if size == 0 || times == 0 {
		size, anyBytes = 0, true
	}
	if s.sparse {
		size, anyBytes = variable, false
	}
	s.size, s.anyBytes, s.sized = size, anyBytes, true
	s.extent = s.extentOf()
	s.zero, s.omittable = s.joinZeros(parts, times)
	return nil
}

func (s *shape) extentOf() extent {
	switch {
	case s.size != variable:
		return fixedExtent
	case s.kind.nilable():
		return nilableExtent
	case s.kind == Pointer:
		return pointerExtent
	case s.kind == Struct && !s.sparse:
		return fieldsExtent
	case s.elem != nil:
		return elementsExtent
	}
	return prefixedExtent
}

// joinZeros returns the zero value of a struct or array, if it is omittable.
func (s *shape) joinZeros(parts []*shape, times int) (zero string, omittable bool) {
	if s.size == 0 {
		return "", true
	}
	for _, part := range parts {
		if !part.omittable {
			return "", false
		}
		if !s.sparse {
			zero += part.zero
		}
		if len(zero) > maxOmitted/times {
			return "", false
		}
	}
	if s.sparse {
		return "\x00", true
	}
	return strings.Repeat(zero, times), true
}
