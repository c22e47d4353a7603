package convert

import (
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"slices"
)

// A member is a field of a struct, or of a struct embedded in it. Comparing members rather than
// fields lets a value follow its name into and out of an embedded struct.
type member struct {
	*schema.Field
	path     []string
	parent   *member   // nil for the struct's own fields
	open     bool      // an embedded struct that is seen as its children
	children []*member // of an open member

	shape *rowcodec.Shape // of the field, or of the struct that an open member points to

	first, end int  // stored: the run of closed members that holds its bytes
	number     int  // stored: its place in matching.stored
	taken      bool // stored: a declared member gets its value

	storedName string  // declared: the name to look for
	source     *member // declared: where its value comes from
}

func newMember(f *schema.Field, parent *member) *member {
	m := &member{Field: f, parent: parent, path: []string{f.Name}, storedName: f.Name}
	if parent != nil {
		m.path = slices.Concat(parent.path, m.path)
	}
	return m
}

// A matching pairs the members of a stored struct with those of a declared one.
type matching struct {
	from, to *keyplan.Plan
	stored   []*member // every one, a parent before its children
	closed   []*member // the stored ones that are not open, in the order of their bytes
	declared []*member // the declared ones that are not open
}

// match returns the declared struct's own members, each closed one with its source if it has one.
func (m *matching) match(stored, declared *schema.Type) []*member {
	m.listStored(stored, nil)
	own := m.listDeclared(declared, nil, []*schema.Type{declared})
	slices.SortStableFunc(m.declared, func(a, b *member) int { return len(a.path) - len(b.path) })
	// A rename comes before a field that now has the old name, and a field that stayed in its
	// struct before one of that name elsewhere.
	for _, renamed := range []bool{true, false} {
		for _, moved := range []bool{false, true} {
			for _, d := range m.declared {
				if d.source == nil && renamed == (d.storedName != d.Name) {
					m.claim(d, moved)
				}
			}
		}
	}
	return own
}

func (m *matching) listStored(typ *schema.Type, parent *member) {
	for i := range typ.Fields {
		f := &typ.Fields[i]
		s := newMember(f, parent)
		s.number, s.shape = len(m.stored), m.from.Shapes[f.Type]
		m.stored = append(m.stored, s)
		if parent != nil {
			parent.children = append(parent.children, s)
		}
		inner := m.from.Table.Resolve(f.Type)
		s.first, s.open = len(m.closed), f.Embedded && inner.Kind == schema.Struct
		if s.open {
			m.listStored(inner, s)
		} else {
			m.closed = append(m.closed, s)
		}
		s.end = len(m.closed)
	}
}

func (m *matching) listDeclared(typ *schema.Type, parent *member, enclosing []*schema.Type) (own []*member) {
	for i := range typ.Fields {
		f := &typ.Fields[i]
		d := newMember(f, parent)
		own = append(own, d)
		if m.renames(f) {
			d.storedName = f.Was
		}
		inner, pointers := m.to.Pointee(f.Type)
		storedWhole := slices.ContainsFunc(m.closed, func(s *member) bool { return s.Name == d.storedName })
		d.open = f.Embedded && inner.Kind == schema.Struct && pointers <= 1 && !storedWhole && !slices.Contains(enclosing, inner)
		if d.open {
			d.shape = m.to.Shapes[inner]
			d.children = m.listDeclared(inner, d, append(slices.Clip(enclosing), inner))
		} else {
			m.declared = append(m.declared, d)
		}
	}
	return own
}

// renames reports whether f's was= clause has yet to take effect. The stored description keeps the
// clause, which is what stops two swapped fields from swapping back at the next change.
func (m *matching) renames(f *schema.Field) bool {
	return f.Was != "" &&
		slices.ContainsFunc(m.stored, func(s *member) bool { return s.Name == f.Was }) &&
		!slices.ContainsFunc(m.stored, func(s *member) bool { return s.Name == f.Name && s.Was == f.Was })
}

// claim gives d the shallowest free stored member of its name, unless two tie.
func (m *matching) claim(d *member, moved bool) {
	var best *member
	tie := false
	for _, s := range m.stored {
		if s.Name != d.storedName || !moved && !sameStruct(s, d) ||
			slices.ContainsFunc(m.closed[s.first:s.end], func(part *member) bool { return part.taken }) {
			continue
		}
		if best == nil || len(s.path) < len(best.path) {
			best, tie = s, false
		} else if len(s.path) == len(best.path) {
			tie = true
		}
	}
	if best == nil || tie {
		return
	}
	d.source = best
	for _, part := range m.closed[best.first:best.end] {
		part.taken = true
	}
}

// sameStruct reports whether a stored and a declared member lie in the same embedded struct, or in none.
func sameStruct(s, d *member) bool {
	if s.parent == nil || d.parent == nil {
		return s.parent == d.parent
	}
	return s.parent.Name == d.parent.storedName && sameStruct(s.parent, d.parent)
}

// filled reports whether any value carries over into a declared member.
func (d *member) filled() bool {
	return d.source != nil || slices.ContainsFunc(d.children, (*member).filled)
}
