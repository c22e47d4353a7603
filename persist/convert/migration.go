package convert

import (
	"fmt"
	"strings"
	"sync"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// A migration takes charge of a stored field that does not carry over by reading it. Which fields it
// reads shows only as it runs, so a ledger is kept, and is judged after the last row.

// A ledger has the stored fields that a migration has read, and those that it had to.
type ledger struct {
	old      *rowcodec.Layout // of the stored rows, noting reads
	suspects []suspect

	read, held fieldSet // a migration may keep a Record, and read it on any goroutine
}

// A fieldSet is a sync.Map with keys of *schema.Field. Behind an interface, its generic code is not compiled again in
// every package with tables.
type fieldSet interface {
	Load(key any) (value any, ok bool)
	Store(key, value any)
}

// A suspect is a stored field whose values may not carry over.
type suspect struct {
	place
	why string
}

func add(set fieldSet, f *schema.Field) {
	if !has(set, f) {
		set.Store(f, nil)
	}
}

func has(set fieldSet, f *schema.Field) bool {
	_, ok := set.Load(f)
	return ok
}

func newLedger(stored *rowcodec.Layout) *ledger {
	l := &ledger{read: new(sync.Map), held: new(sync.Map)}
	l.old = stored.NotingReads(func(f *schema.Field) { add(l.read, f) })
	return l
}

// holdsValue notes that some row has a value in a field that only the migration can save.
func (l *ledger) holdsValue(f *schema.Field) { add(l.held, f) }

// note is holdsValue for a field, and each field inside it, that is not zero in a value.
func (l *ledger) note(f *schema.Field, value string) {
	if zero, ok := l.old.Omitted(f.Type); !ok || value != zero {
		l.holdsValue(f)
		l.noteInside(f.Type, value)
	}
}

func (l *ledger) noteInside(typ *schema.Type, value string) {
	typ = l.old.Table.Resolve(typ)
	switch shape := l.old.Shapes[typ]; {
	case typ.Kind == schema.Struct:
		for i, field := range shape.AppendFields(nil, value) {
			l.note(&typ.Fields[i], field)
		}
	case typ.Kind == schema.Pointer:
		if target, ok := shape.Target(value); ok {
			l.noteInside(typ.Elem, target)
		}
	case typ.Elem != nil:
		count, rest := shape.Elements(value)
		for range count {
			for _, part := range [2]*schema.Type{typ.Key, typ.Elem} {
				if part != nil {
					value, rest = l.old.Shapes[part].Cut(rest)
					l.noteInside(part, value)
				}
			}
		}
	}
}

func (s *step) migrate(stored, converted string) (string, error) {
	from, to := s.from.Table.Version, s.to.Table.Version
	// The migration may keep strings that alias converted, which can be the caller's own memory.
	row, err := s.rules.Migrate(from, s.ledger.old.Record(stored), strings.Clone(converted))
	if err == nil {
		err = s.to.Validate(row)
	}
	if err != nil {
		return "", fmt.Errorf("migrating from version %d to %d: %w", from, to, err)
	}
	return row, nil
}

// CheckUnread follows the conversion of the last row. It returns an ErrSchema that lists the stored fields
// whose values neither carried over nor were read by the migration, nor may be dropped.
func (c *Change) CheckUnread() error {
	s := c.step
	if !c.Migrates {
		return nil
	}
	var problems []string
	seen := map[*schema.Type]bool{}
	var check func(at place, why string)
	var checkInside func(typ *schema.Type, at place)
	check = func(at place, why string) {
		switch {
		case !has(s.ledger.held, at.field) || s.mayDrop(at):
		case has(s.ledger.read, at.field):
			checkInside(at.field.Type, at)
		default:
			problems = append(problems, fmt.Sprintf("stored field %s %s, and the migration does not read it: take its values from old.Get, "+
				"or pass wt.AllowDrop(%[1]q) to discard them", at.full, why))
		}
	}
	checkInside = func(typ *schema.Type, at place) {
		if typ == nil || seen[typ] {
			return
		}
		seen[typ], typ = true, s.from.Table.Resolve(typ)
		checkInside(typ.Key, at)
		checkInside(typ.Elem, at)
		for i := range typ.Fields {
			check(at.of(newMember(&typ.Fields[i], nil)), "does not carry over")
		}
	}
	for _, suspect := range s.ledger.suspects {
		check(suspect.place, suspect.why)
	}
	if len(problems) > 0 {
		return refuse(c.To.Table, problems...)
	}
	return nil
}
