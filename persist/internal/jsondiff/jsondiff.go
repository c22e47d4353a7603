// Package jsondiff finds the parts of a stored JSON value that a program's type no longer holds.
//
// It knows the type only by what it does: it reads a value and writes it again. That also covers
// types with their own unmarshalers, and values that were stored before anything was noted of their type.
package jsondiff

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A Finder looks at the values of one Go type. It is not safe for concurrent use.
type Finder struct {
	// Reread returns the JSON that the type writes once it has read some.
	Reread func(stored string) (string, error)
	// Same reports whether the type reads two texts as one value. It may be nil if equal values give equal text.
	Same func(a, b string) bool
	// Field names the field at a path of member names, which means leaving out the keys of maps.
	Field func(path []string) string

	ignored map[string]bool // by field: whether the type reads the same without it
	zero    json.RawMessage // see remainder.Zero
}

// A Loss is a value that does not come back.
type Loss struct {
	Field string // as Finder.Field names it
	// Altered says that the type has the field, but rounds its number or cuts its array short.
	Altered bool
}

// Losses compares stored JSON with what Reread gave for it. Zero values are no loss. Text that is not
// JSON, which a type's own marshaler may write, has no parts to lose.
func (f *Finder) Losses(stored, again string) []Loss { return f.search(stored, again, nil).losses }

func (f *Finder) search(stored, again string, mayDrop func(field string) bool) search {
	if stored == again {
		return search{}
	}
	before, ok1 := parse(stored)
	after, ok2 := parse(again)
	s := search{Finder: f, root: before, again: again, mayDrop: mayDrop}
	if ok1 && ok2 {
		s.rest = s.compare(before, after, nil)
	}
	return s
}

func parse(text string) (value any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return value, err == nil
}

func format(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is made of JSON that has been read
	return strings.TrimSuffix(text.String(), "\n")
}

type search struct {
	*Finder
	root    any
	again   string
	mayDrop func(field string) bool // nil if the remainder is not wanted

	losses []Loss
	rest   *remainder
}

// compare returns the remainder of a value, or nil if it has none.
func (s *search) compare(before, after any, path []string) *remainder {
	switch before := before.(type) {
	case json.Number:
		if after, ok := after.(json.Number); ok && !sameNumber(before, after) {
			s.losses = append(s.losses, Loss{s.Field(path), true})
		}
	case []any:
		if after, ok := after.([]any); ok {
			return s.compareArrays(before, after, path)
		}
	case map[string]any:
		after, _ := after.(map[string]any)
		return s.compareObjects(before, after, path)
	}
	return nil
}

func (s *search) compareArrays(before, after []any, path []string) *remainder {
	elements := map[int]*remainder{}
	for i := range before {
		if i < len(after) {
			if rest := s.compare(before[i], after[i], path); rest != nil {
				elements[i] = rest
			}
		} else if !isZero(before[i]) {
			s.losses = append(s.losses, Loss{s.Field(path), true})
			break
		}
	}
	if len(elements) == 0 {
		return nil
	}
	return &remainder{Elements: elements, Digest: digestOf(after)}
}

func (s *search) compareObjects(before, after map[string]any, path []string) *remainder {
	r := remainder{Members: map[string]json.RawMessage{}, Inside: map[string]*remainder{}}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if kept, ok := after[name]; ok {
			if rest := s.compare(before[name], kept, append(path, name)); rest != nil {
				r.Inside[name] = rest
			}
		} else if field := s.Field(append(path, name)); !isZero(before[name]) && s.ignores(before, name, field) {
			s.losses = append(s.losses, Loss{Field: field})
			if s.mayDrop != nil && !s.mayDrop(field) {
				r.Members[name] = json.RawMessage(format(before[name]))
			}
		}
	}
	if len(r.Members)+len(r.Inside) == 0 {
		return nil
	}
	return &r
}

// ignores tells a member that the type passes over from one that it reads, and writes under another name.
func (s *search) ignores(object map[string]any, name, field string) bool {
	ignored, known := s.ignored[field]
	if !known {
		value := object[name]
		delete(object, name)
		without, err := s.Reread(format(s.root))
		object[name], ignored = value, err == nil && (without == s.again || s.Same != nil && s.Same(without, s.again))
		if s.ignored == nil {
			s.ignored = map[string]bool{}
		}
		s.ignored[field] = ignored
	}
	return ignored
}

// sameNumber holds integers to every digit, and takes other numbers for the floats that they stand for.
func sameNumber(a, b json.Number) bool {
	if a == b {
		return true
	}
	x, err1 := a.Float64()
	y, err2 := b.Float64()
	return err1 == nil && err2 == nil && x == y && (x == 0 || strings.ContainsAny(string(a+b), ".eE"))
}

func isZero(value any) bool {
	switch value := value.(type) {
	case json.Number:
		return sameNumber(value, "0")
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return value == nil || value == false || value == ""
}
