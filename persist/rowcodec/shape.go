package rowcodec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// Variable is the size of a shape whose values differ in length.
const Variable = -1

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

// A Shape is a checked Type with its references resolved and its size worked out.
type Shape struct {
	Kind      schema.Kind
	Size      int
	anyBytes  bool // every run of size bytes is a valid value
	sized     bool
	extent    extent
	Sparse    bool
	Framed    bool
	omittable bool   // a sparse struct leaves it out if it is zero
	zero      string // of an omittable shape
	count     int
	Key, Elem *Shape
	Fields    []*Shape
}

// ByteShape is the shape of one element of a byte slice.
var ByteShape = &Shape{Kind: schema.Uint8, Size: 1, anyBytes: true}

// shapes builds the shapes of one table, each type once.
type shapes struct {
	table *schema.Table
	of    map[*schema.Type]*Shape
}

func (ss *shapes) build(typ *schema.Type, depth int) (*Shape, error) {
	if typ == nil {
		return nil, errors.New("a type is missing")
	}
	if s := ss.of[typ]; s != nil {
		return s, nil
	}
	if depth > maxTypeDepth {
		return nil, errors.New("types nest too deeply")
	}
	if typ.Kind == schema.Ref {
		target := ss.table.Types[typ.Name]
		if target == nil || target.Kind == schema.Ref {
			return nil, fmt.Errorf("type %q is not described", typ.Name)
		}
		s, err := ss.build(target, depth+1)
		ss.of[typ] = s
		return s, err
	}
	s := &Shape{Kind: typ.Kind, count: typ.Len, Sparse: typ.Sparse, Framed: typ.Framed}
	if s.Sparse && s.Kind != schema.Struct || s.Framed && s.Kind != schema.Slice && s.Kind != schema.Map {
		return nil, fmt.Errorf("a %s cannot have that layout", s.Kind)
	}
	ss.of[typ] = s
	var err error
	switch typ.Kind {
	case schema.Map:
		if s.Key, err = ss.build(typ.Key, depth+1); err != nil {
			return nil, err
		}
		s.Elem, err = ss.build(typ.Elem, depth+1)
	case schema.Array, schema.Slice, schema.Pointer:
		if typ.Len < 0 || typ.Len > schema.MaxRow {
			return nil, fmt.Errorf("an array of %d elements is out of range", typ.Len)
		}
		s.Elem, err = ss.build(typ.Elem, depth+1)
	case schema.Struct:
		err = ss.buildFields(s, typ.Fields, depth)
	case schema.Any, schema.String, schema.Bytes, schema.Addr, schema.Binary, schema.Text, schema.JSON, schema.Proto, schema.Codec:
	default:
		if typ.Kind.Size() == 0 {
			err = fmt.Errorf("unknown kind %q", typ.Kind)
		}
	}
	if err == nil && typ.Plain != nil {
		_, err = ss.build(typ.Plain, depth+1)
	}
	return s, err
}

func (ss *shapes) buildFields(s *Shape, fields []schema.Field, depth int) error {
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
		s.Fields = append(s.Fields, fs)
	}
	return nil
}

// measure works out sizes. It follows only what a value contains directly, so running out of
// depth means that a type contains itself.
func (s *Shape) measure(depth int) error {
	if s.sized {
		return nil
	}
	if depth > maxTypeDepth {
		return errors.New("a type contains itself")
	}
	parts, times := s.Fields, 1
	switch s.Kind {
	case schema.Struct:
	case schema.Array:
		parts, times = []*Shape{s.Elem}, s.count
	default:
		s.sized = true
		s.Size = s.Kind.Size()
		if s.Size == 0 {
			s.Size = Variable
		}
		s.anyBytes = s.Size != Variable && s.Kind != schema.Bool && s.Kind != schema.Time
		s.extent = s.extentOf()
		s.zero, s.omittable = zeroOf(s.Kind)
		return nil
	}
	size, anyBytes := 0, true
	for _, part := range parts {
		if err := part.measure(depth + 1); err != nil {
			return err
		}
		anyBytes = anyBytes && part.anyBytes
		if size == Variable || part.Size == Variable {
			size = Variable
		} else if size += part.Size * times; size > schema.MaxRow {
			return fmt.Errorf("a value takes more than the %d bytes that a row may", schema.MaxRow)
		}
	}
	if size == 0 || times == 0 {
		size, anyBytes = 0, true
	}
	if s.Sparse {
		size, anyBytes = Variable, false
	}
	s.Size, s.anyBytes, s.sized = size, anyBytes, true
	s.extent = s.extentOf()
	s.zero, s.omittable = s.joinZeros(parts, times)
	return nil
}

func (s *Shape) extentOf() extent {
	switch {
	case s.Size != Variable:
		return fixedExtent
	case s.Kind.Nilable():
		return nilableExtent
	case s.Kind == schema.Pointer:
		return pointerExtent
	case s.Kind == schema.Struct && !s.Sparse:
		return fieldsExtent
	case s.Elem != nil:
		return elementsExtent
	}
	return prefixedExtent
}

// joinZeros returns the zero value of a struct or array, if it is omittable.
func (s *Shape) joinZeros(parts []*Shape, times int) (zero string, omittable bool) {
	if s.Size == 0 {
		return "", true
	}
	for _, part := range parts {
		if !part.omittable {
			return "", false
		}
		if !s.Sparse {
			zero += part.zero
		}
		if len(zero) > maxOmitted/times {
			return "", false
		}
	}
	if s.Sparse {
		return "\x00", true
	}
	return strings.Repeat(zero, times), true
}
