package convert

import (
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// A step holds the conversions between the types of two descriptions.
type step struct {
	from, to *keyplan.Plan
	rules    Rules
	row      *conversion
	problems []string // that stand in its way

	known  map[[2]*schema.Type]*conversion // also those under way, which ends the walk of a recursive type
	ledger *ledger
}

func newStep(from, to *keyplan.Plan, rules Rules) *step {
	s := &step{from: from, to: to, rules: rules, known: map[[2]*schema.Type]*conversion{}, ledger: newLedger(&from.Layout)}
	s.row = s.compare(from.Table.Row, to.Table.Row, place{full: to.Table.Name, short: to.Table.Name})
	if was, is := from.Table.Version, to.Table.Version; is > was && rules.Migrate == nil {
		s.problem("its version rose from %d to %d, but there is no migration: pass %s "+
			"(one that only returns nil will do if no value has to change)", was, is, s.migrateCall())
	}
	s.spreadMarks()
	return s
}

func (s *step) problem(format string, args ...any) {
	s.problems = append(s.problems, fmt.Sprintf(format, args...))
}

// byteElement lets a byte slice be compared as the slice of uint8 that it is encoded as.
var byteElement = &schema.Type{Kind: schema.Uint8}

// compare returns the conversion between two types, or nil if there is none without loss.
func (s *step) compare(from, to *schema.Type, at place) *conversion {
	from, to = s.from.Table.Resolve(from), s.to.Table.Resolve(to)
	pair := [2]*schema.Type{from, to}
	if conv, ok := s.known[pair]; ok {
		return conv
	}
	conv := &conversion{from: from, to: to, at: at, shape: s.from.Shapes[from], result: s.to.Shapes[to]}
	if from == byteElement {
		conv.shape = rowcodec.ByteShape
	}
	s.known[pair] = conv
	if !s.fill(conv, from, to, at) {
		conv = nil
	}
	s.known[pair] = conv
	return conv
}

func (s *step) fill(conv *conversion, from, to *schema.Type, at place) bool {
	fromElem, toElem := sliceElement(from), sliceElement(to)
	switch {
	case to.Kind == schema.Pointer && from.Kind != schema.Pointer:
		if target, _ := s.to.Pointee(to); target.Kind == schema.Pointer {
			return false // it points to nothing but itself
		}
		conv.op, conv.changes, conv.elem = wrapValue, true, s.compare(from, to.Elem, at)
	case fromElem != nil && toElem != nil:
		conv.op, conv.changes, conv.elem = convertElements, from.Framed != to.Framed, s.compare(fromElem, toElem, at)
	case schema.IsReformed(from, to):
		conv.op, conv.changes, conv.reform = reformValue, true, s.to.Reforms[from.String()]
		return conv.reform != nil
	case to.Plain != nil && !from.Kind.IsOpaque():
		conv.op, conv.changes, conv.reform, conv.elem = marshalValue, true, s.to.Reforms[to.Name], s.compare(from, to.Plain, at)
		return conv.reform != nil && conv.elem != nil
	case from.Kind != to.Kind:
		conv.op, conv.changes = widenNumber, true
		return widens(from.Kind, to.Kind)
	case from.Kind == schema.Array || from.Kind == schema.Pointer:
		if from.Len != to.Len {
			return false
		}
		conv.op, conv.elem = convertElements, s.compare(from.Elem, to.Elem, at)
	case from.Kind == schema.Map:
		// Keys that lose a field could become equal.
		conv.key = s.compare(from.Key, to.Key, at)
		if conv.key == nil || conv.key.losesValues(map[*conversion]bool{}) {
			return false
		}
		conv.op, conv.changes, conv.elem = convertPairs, from.Framed != to.Framed, s.compare(from.Elem, to.Elem, at)
	case from.Kind == schema.Struct:
		s.fillStruct(conv, from, to, at)
		return true
	default:
		if conv.reader = s.to.Readers[to]; conv.reader.Read != nil && s.from.Table.Program != s.to.Table.Program {
			conv.op, conv.checks = checkValue, true
			s.ledger.suspects = append(s.ledger.suspects, suspect{at, "has values that " + to.String() + " does not read whole"})
		}
		return schema.SameCode(from, to)
	}
	return conv.elem != nil
}

func sliceElement(typ *schema.Type) *schema.Type {
	switch typ.Kind {
	case schema.Bytes:
		return byteElement
	case schema.Slice:
		return typ.Elem
	default:
		return nil
	}
}

// widens reports whether every number of one kind is exactly a number of another.
func widens(from, to schema.Kind) bool {
	integer := from.Signed() || from.Unsigned()
	switch {
	case to.Size() <= from.Size():
		return false
	case to == schema.Float64:
		return integer || from == schema.Float32
	case to == schema.Float32 || to.Signed():
		return integer
	default:
		return to.Unsigned() && from.Unsigned()
	}
}

func (s *step) fillStruct(conv *conversion, from, to *schema.Type, at place) {
	m := matching{from: s.from, to: s.to}
	own := m.match(from, to)
	conv.op = convertFields
	conv.stored = slices.DeleteFunc(slices.Clone(m.stored), func(m *member) bool { return m.parent != nil })
	conv.parts = s.partsFor(conv, own, at)
	for _, stored := range m.closed {
		if stored.taken {
			continue
		}
		conv.loses = true
		switch gone := at.of(stored); {
		case s.mayDrop(gone) || stored.IsMethod():
		case s.migrates():
			s.suspect(conv, stored, at, "is gone")
		default:
			s.problem("stored field %s is gone: if it was renamed, tag the new field `wt:\"was=%s\"`; "+
				"to discard its values, pass wt.AllowDrop(%[1]q)", gone.full, stored.Name)
		}
	}
	conv.changes = conv.loses || storedOutline(conv.shape, conv.stored) != declaredOutline(conv.result, conv.parts)
}

func (s *step) partsFor(conv *conversion, declared []*member, at place) (parts []part) {
	for _, d := range declared {
		if d.open && d.filled() {
			embedded := part{embedded: d.shape, parts: s.partsFor(conv, d.children, at)}
			if s.to.Table.Resolve(d.Type).Kind == schema.Pointer {
				embedded.literal = "\x01"
			}
			parts = append(parts, embedded)
			continue
		}
		if stored := d.source; stored != nil {
			if inner := s.compareMembers(stored, d, at); inner != nil {
				parts = append(parts, part{conv: inner, source: stored, to: d.path})
				continue
			}
			conv.loses = true
			switch why := fmt.Sprintf("is stored as %v and declared as %v", stored.Type, d.Type); {
			case d.IsMethod():
			case s.migrates():
				s.suspect(conv, stored, at, why)
			default:
				s.problem("field %s %s, which is not converted automatically: it needs %s", at.of(stored).full, why, s.migrationAdvice())
			}
		}
		zero, err := s.to.AppendZero(nil, d.Type, s.to.Zeros)
		if err != nil {
			s.problem("field %s needs its zero value, which cannot be stored (%v): make the field a pointer", at.of(d).full, err)
		}
		parts = append(parts, part{literal: string(zero)})
	}
	return parts
}

// suspect leaves a stored member of a struct to the migration.
func (s *step) suspect(conv *conversion, stored *member, at place, why string) {
	conv.lost = append(conv.lost, stored)
	s.ledger.suspects = append(s.ledger.suspects, suspect{at.of(stored), why})
}

// compareMembers finds no fault with what a method returned, since the program computes it again.
func (s *step) compareMembers(stored, declared *member, at place) *conversion {
	before := len(s.problems)
	conv := s.compare(stored.Type, declared.Type, at.of(stored))
	if declared.IsMethod() && len(s.problems) > before {
		s.problems = s.problems[:before]
		return nil
	}
	return conv
}

func (s *step) migrateCall() string {
	return fmt.Sprintf("wt.Migrate(func(from int, old wt.Record, row *%s) error {...})", s.to.Table.Name)
}

// migrationAdvice says what a change of values takes.
func (s *step) migrationAdvice() string {
	return fmt.Sprintf("version=%d on the pk and %s", max(s.from.Table.Version+1, s.to.Table.Version), s.migrateCall())
}

// migrates reports whether a migration will see every stored value.
func (s *step) migrates() bool {
	return s.to.Table.Version > s.from.Table.Version && s.rules.Migrate != nil
}

// spreadMarks spreads "changes" and "checks" from each conversion to those that contain it. It comes
// last, and repeats until nothing moves, because recursive types make cycles.
func (s *step) spreadMarks() {
	for again := true; again; {
		again = false
		for _, conv := range s.known {
			for _, in := range conv.inner() {
				if in.changes && !conv.changes || in.checks && !conv.checks {
					conv.changes, conv.checks, again = conv.changes || in.changes, conv.checks || in.checks, true
				}
			}
		}
	}
}
