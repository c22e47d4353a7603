package convert

import (
	"maps"
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// A member is a field of a struct, or of a struct embedded in it. Comparing members rather than
// fields lets a value follow its name into and out of an embedded struct.
type member struct {
	*schema.Field
	path     []string
	parent   *member   // nil for the struct's own fields
	key      string    // the name by which it is matched: of a declared member, the stored one to look for
	open     bool      // an embedded struct that is seen as its children
	children []*member // of an open member

	shape *rowcodec.Shape // of the field, or of the struct that an open member points to

	first, end    int  // stored: the run of closed members that holds its bytes
	number        int  // stored: its place in matching.stored
	taken         bool // stored: a declared member gets its value
	behindPointer bool // stored: it is open, and a pointer

	source *member // declared: where its value comes from
}

func newMember(f *schema.Field, parent *member) *member {
	m := &member{Field: f, parent: parent, path: []string{f.Name}, key: f.Name}
	if parent != nil {
		m.path = slices.Concat(parent.path, m.path)
	}
	return m
}

// A matching pairs the members of a stored struct with those of a declared one.
type matching struct {
	from, to *keyplan.Plan
	// byOrigin pairs fields by the names that they first had. Both descriptions are then a store's.
	byOrigin bool
	wanted   map[string]bool // with byOrigin: the keys of the declared members

	stored   []*member // every one, a parent before its children
	closed   []*member // the stored ones that are not open, in the order of their bytes
	declared []*member // the declared ones that are not open
}

// match returns the declared struct's own members, each closed one with its source if it has one.
func (m *matching) match(stored, declared *schema.Type) []*member {
	if m.byOrigin {
		m.wanted = map[string]bool{}
		promoted(m.to, declared, m.wanted)
	}
	m.listStored(stored, nil)
	own := m.listDeclared(declared, nil, []*schema.Type{declared})
	slices.SortStableFunc(m.declared, func(a, b *member) int { return len(a.path) - len(b.path) })
	// A rename comes before a field that now has the old name, and a field that stayed in its
	// struct before one of that name elsewhere.
	for _, renamed := range []bool{true, false} {
		for _, moved := range []bool{false, true} {
			for _, d := range m.declared {
				if d.source == nil && renamed == (d.key != d.Name && !m.byOrigin) {
					m.claim(d, moved)
				}
			}
		}
	}
	return own
}

func (m *matching) newMember(f *schema.Field, parent *member) *member {
	member := newMember(f, parent)
	if m.byOrigin {
		member.key = originOf(f)
	}
	return member
}

// promoted adds the origins of a struct's fields to a set, also those of the structs that it embeds.
func promoted(plan *keyplan.Plan, typ *schema.Type, origins map[string]bool) {
	for i := range typ.Fields {
		f := &typ.Fields[i]
		seen := origins[originOf(f)]
		origins[originOf(f)] = true
		if inner, _ := plan.Pointee(f.Type); f.Embedded && !seen {
			promoted(plan, inner, origins)
		}
	}
}

// movesOutOf reports whether a stored member is an embedded pointer into which a later release has moved
// fields that the declared struct has elsewhere.
func (m *matching) movesOutOf(s *member) bool {
	inner, pointers := m.from.Pointee(s.Type)
	if !m.byOrigin || !s.Embedded || pointers != 1 || m.wanted[s.key] {
		return false
	}
	for outer := s.parent; outer != nil; outer = outer.parent {
		if outer.Field == s.Field {
			return false // it embeds itself
		}
	}
	inside := map[string]bool{}
	promoted(m.from, inner, inside)
	return slices.ContainsFunc(slices.Collect(maps.Keys(inside)), func(key string) bool { return m.wanted[key] })
}

// lacking returns the outermost of some stored members of which no declared one takes anything.
func (m *matching) lacking(stored []*member) (lacks []*member) {
	for _, s := range stored {
		if !slices.ContainsFunc(m.closed[s.first:s.end], func(part *member) bool { return part.taken }) {
			lacks = append(lacks, s)
		} else {
			lacks = append(lacks, m.lacking(s.children)...)
		}
	}
	return lacks
}

func (m *matching) listStored(typ *schema.Type, parent *member) {
	for i := range typ.Fields {
		f := &typ.Fields[i]
		s := m.newMember(f, parent)
		s.number, s.shape = len(m.stored), m.from.Shapes[f.Type]
		m.stored = append(m.stored, s)
		if parent != nil {
			parent.children = append(parent.children, s)
		}
		inner := m.from.Table.Resolve(f.Type)
		s.first, s.open = len(m.closed), f.Embedded && inner.Kind == schema.Struct
		if m.movesOutOf(s) {
			inner = m.from.Table.Resolve(inner.Elem)
			s.open, s.behindPointer, s.shape = true, true, m.from.Shapes[inner]
		}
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
		d := m.newMember(f, parent)
		own = append(own, d)
		if m.renames(f) {
			d.key = f.Was
		}
		inner, pointers := m.to.Pointee(f.Type)
		storedWhole := slices.ContainsFunc(m.closed, func(s *member) bool { return s.key == d.key })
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
	return f.Was != "" && !m.byOrigin &&
		slices.ContainsFunc(m.stored, func(s *member) bool { return s.Name == f.Was }) &&
		!slices.ContainsFunc(m.stored, func(s *member) bool { return s.Name == f.Name && s.Was == f.Was })
}

// claim gives d the shallowest free stored member of its name, unless two tie.
func (m *matching) claim(d *member, moved bool) {
	var best *member
	tie := false
	for _, s := range m.stored {
		if s.key != d.key || !moved && !sameStruct(s, d) ||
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
	return s.parent.key == d.parent.key && sameStruct(s.parent, d.parent)
}

// filled reports whether any value carries over into a declared member.
func (d *member) filled() bool {
	return d.source != nil || slices.ContainsFunc(d.children, (*member).filled)
}
