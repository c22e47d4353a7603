package convert

import (
	"fmt"
	"slices"
	"strings"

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
	losses   int      // stored fields whose values it does not convert, whether or not that is a problem

	// byOrigin says that the store has had both descriptions. Then the step may also undo a widening.
	byOrigin bool
	lacks    []lack      // with byOrigin
	matched  [][]*member // the declared members of each struct

	known  map[[2]*schema.Type]*conversion // also those under way, which ends the walk of a recursive type
	ledger *ledger
}

func newStep(from, to *keyplan.Plan, rules Rules) *step {
	return (&step{from: from, to: to, rules: rules}).build()
}

func newStepByOrigin(from, to *keyplan.Plan, rules Rules) *step {
	return (&step{from: from, to: to, rules: rules, byOrigin: true}).build()
}

func (s *step) build() *step {
	from, to := s.from, s.to
	s.known, s.ledger = map[[2]*schema.Type]*conversion{}, newLedger(&from.Layout)
	s.row = s.compare(from.Table.Row, to.Table.Row, place{full: to.Table.Name, short: to.Table.Name})
	if was, is := from.Table.Version, to.Table.Version; is > was && s.rules.Migrate == nil {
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
	case from.Kind == schema.Pointer && to.Kind != schema.Pointer && s.byOrigin:
		conv.op, conv.changes, conv.elem = unwrapValue, true, s.compare(from.Elem, to, at)
	case fromElem != nil && toElem != nil:
		conv.op, conv.changes, conv.elem = convertElements, from.Framed != to.Framed, s.compare(fromElem, toElem, at)
	case schema.IsReformed(from, to):
		conv.op, conv.changes, conv.reform = reformValue, true, s.to.Reforms[from.String()]
		return conv.reform != nil
	case to.Plain != nil && !from.Kind.IsOpaque():
		lacks := len(s.lacks)
		conv.op, conv.changes, conv.reform, conv.elem = marshalValue, true, s.to.Reforms[to.Name], s.compare(from, to.Plain, at)
		s.lacks = s.lacks[:lacks] // a marshaler's bytes have no place for carried fields
		return conv.reform != nil && conv.elem != nil
	case s.byOrigin && widens(to.Kind, from.Kind):
		conv.op, conv.changes = narrowNumber, true
		return true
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

func (s *step) fillStruct(conv *conversion, from, to *schema.Type, at place) {
	m := matching{from: s.from, to: s.to, byOrigin: s.byOrigin}
	own := m.match(from, to)
	conv.op = convertFields
	conv.stored = slices.DeleteFunc(slices.Clone(m.stored), func(m *member) bool { return m.parent != nil })
	conv.parts = s.partsFor(conv, own, at)
	s.matched = append(s.matched, m.declared)
	for _, stored := range m.lacking(conv.stored) {
		if s.byOrigin && !stored.IsMethod() && !s.mayDrop(at.of(stored)) {
			s.lacks = append(s.lacks, lack{to, stored, at})
		}
	}
	for _, stored := range m.closed {
		if stored.taken {
			continue
		}
		// What a description lacks is added to it before the step that counts.
		if conv.loses = conv.loses || !s.byOrigin || s.mayDrop(at.of(stored)); !stored.IsMethod() {
			s.losses++
		}
		switch gone := at.of(stored); {
		case s.mayDrop(gone) || stored.IsMethod():
		case s.migrates():
			s.suspect(conv, stored, at, "is gone")
		default:
			s.problem("stored field %s is gone: if it was renamed, tag the new field `wt:\"was=%s\"`; "+
				"to discard its values, pass wt.AllowDrop(%[1]q)", gone.full, strings.TrimRight(stored.Name, "'"))
		}
	}
	conv.changes = slices.ContainsFunc(m.stored, func(m *member) bool { return m.behindPointer || !m.open && !m.taken }) || conv.loses ||
		storedOutline(conv.shape, conv.stored) != declaredOutline(conv.result, conv.parts)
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
			s.losses++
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
	problems, suspects, lacks := len(s.problems), len(s.ledger.suspects), len(s.lacks)
	conv := s.compare(stored.Type, declared.Type, at.of(stored))
	if declared.IsMethod() && len(s.problems)+len(s.ledger.suspects)+len(s.lacks) > problems+suspects+lacks {
		s.problems, s.ledger.suspects, s.lacks = s.problems[:problems], s.ledger.suspects[:suspects], s.lacks[:lacks]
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
