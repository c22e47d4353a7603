// Package convert compares a table's stored description with its declared one, and rewrites rows from
// the one to the other.
//
// This package serves the runtime and the commands. Programs do not import it, and its API may change.
package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// Rules is what a comparison needs to know besides the two descriptions.
type Rules struct {
	AllowDrop []string       // stored fields that may be discarded, as "Order.Note"
	Migrates  bool           // the program has a migration for the table
	Zeros     rowcodec.Zeros // needed only when a marshaler type gets its zero value
	Unicode   string         // the version behind the stored folded keys
}

// A Change takes a stored table to its declared form. It is immutable.
type Change struct {
	From, To *keyplan.Plan

	// Migrates says that the version rose, so every row goes through the program's migration.
	Migrates bool
	// Same holds, for each index of To, the number of an index of From with the very same entries, or -1.
	Same []int
	// KeepsCounter says that the primary key is the field it was, so that automatic keys given
	// under From must not be given again.
	KeepsCounter bool

	row           *conversion
	recomputes    bool  // the methods run again on every row
	sameIfTrusted []int // Same, were the stored results of methods right
}

// Compare works out how to get from a stored table to a declared one, and returns nil if they are
// the same. If that would lose or misread data, the error is an ErrSchema that lists every problem.
func Compare(stored, declared *keyplan.Plan, rules Rules) (*Change, error) {
	from, to := stored.Table, declared.Table
	refolds := rules.Unicode != keyplan.UnicodeVersion && slices.ContainsFunc(from.Indexes, schema.Index.Folds)
	switch {
	case !refolds && from.Equal(to):
		return nil, nil
	case !to.Persist:
		return nil, refuse(to, "it is stored, but now declared memory-only: put persist back on its pk, "+
			"or give it another name with table= and delete the stored one with DropTable")
	case to.Version < from.Version:
		return nil, refuse(to, fmt.Sprintf("the store has version %d, which is newer than this program's %d: "+
			"open it with the program that wrote it, or a later one", from.Version, to.Version))
	}
	c := comparison{from: stored, to: declared, rules: rules, rose: to.Version > from.Version, known: map[[2]*schema.Type]*conversion{}}
	row := c.compare(from.Row, to.Row, place{to.Name, to.Name})
	if c.rose && !rules.Migrates {
		c.problems = append(c.problems, fmt.Sprintf("its version rose from %d to %d, but there is no migration: pass %s "+
			"(one that only returns nil will do if no value has to change)", from.Version, to.Version, c.migrateCall()))
	}
	if len(c.problems) > 0 {
		return nil, refuse(to, c.problems...)
	}
	c.markChanges()
	change := &Change{From: stored, To: declared, Migrates: c.rose, row: row}
	change.matchIndexes(refolds)
	change.distrustMethods()
	return change, nil
}

func refuse(t *schema.Table, problems ...string) error {
	if len(problems) == 1 {
		return fmt.Errorf("%w: table %s: %s", errs.ErrSchema, t.Name, problems[0])
	}
	return fmt.Errorf("%w: table %s:\n\t%s", errs.ErrSchema, t.Name, strings.Join(problems, "\n\t"))
}

// RewritesRows reports whether a row's bytes can differ after the change.
func (c *Change) RewritesRows() bool { return c.Migrates || c.row.changes || c.recomputes }

func (c *Change) matchIndexes(refolds bool) {
	sameFields := func(stored, declared *keyplan.IndexPlan, exactly bool) bool {
		return slices.EqualFunc(stored.Fields, declared.Fields, func(from, to []string) bool {
			source, conv := c.row.source(to)
			return conv != nil && slices.Equal(source, from) && (!exactly || !conv.changes)
		})
	}
	sameKeys := func(stored, declared *keyplan.IndexPlan) bool {
		return stored.Unique == declared.Unique && stored.OmitZero == declared.OmitZero && stored.KeepNil == declared.KeepNil &&
			(!stored.Folds() || !refolds) && sameFields(stored, declared, true) &&
			stored.EncodesLike(declared)
	}
	from, to := c.From.Indexes, c.To.Indexes
	// After a migration the key can be any field under any name, so the counter stays.
	c.KeepsCounter = c.Migrates || sameFields(from[0], to[0], false)
	for _, declared := range to {
		best := -1
		for i, stored := range from {
			// The entries of a non-unique index end in the primary key.
			same := !c.Migrates && sameKeys(stored, declared) && (stored.Unique || sameKeys(from[0], to[0]))
			if same && (best < 0 || stored.Persist && stored.Backend == declared.Backend) {
				best = i
			}
		}
		c.Same = append(c.Same, best)
	}
}

// A place names a stored value, with and without the embedded structs on the way to it.
type place struct{ full, short string }

func (p place) of(m *member) place {
	return place{p.full + "." + strings.Join(m.path, "."), p.short + "." + m.Name}
}

// A comparison builds the conversions between two tables' types.
type comparison struct {
	from, to *keyplan.Plan
	rules    Rules
	rose     bool
	known    map[[2]*schema.Type]*conversion // also those under way, which ends the walk of a recursive type
	problems []string
}

// byteElement lets a byte slice be compared as the slice of uint8 that it is encoded as.
var byteElement = &schema.Type{Kind: schema.Uint8}

// compare returns the conversion between two types, or nil if there is none without loss.
func (c *comparison) compare(from, to *schema.Type, at place) *conversion {
	from, to = c.from.Table.Resolve(from), c.to.Table.Resolve(to)
	pair := [2]*schema.Type{from, to}
	if conv, ok := c.known[pair]; ok {
		return conv
	}
	conv := &conversion{from: from, to: to.Kind, shape: c.from.Shapes[from], result: c.to.Shapes[to]}
	if from == byteElement {
		conv.shape = rowcodec.ByteShape
	}
	c.known[pair] = conv
	if !c.fill(conv, from, to, at) {
		conv = nil
	}
	c.known[pair] = conv
	return conv
}

func (c *comparison) fill(conv *conversion, from, to *schema.Type, at place) bool {
	fromElem, toElem := sliceElement(from), sliceElement(to)
	switch {
	case to.Kind == schema.Pointer && from.Kind != schema.Pointer:
		if target, _ := c.to.Pointee(to); target.Kind == schema.Pointer {
			return false // it points to nothing but itself
		}
		conv.op, conv.changes, conv.elem = wrapValue, true, c.compare(from, to.Elem, at)
	case fromElem != nil && toElem != nil:
		conv.op, conv.changes, conv.elem = convertElements, from.Framed != to.Framed, c.compare(fromElem, toElem, at)
	case schema.IsReformed(from, to):
		conv.op, conv.changes, conv.reform = reformValue, true, c.to.Reforms[from.String()]
		return conv.reform != nil
	case from.Kind != to.Kind:
		conv.op, conv.changes = widenNumber, true
		return widens(from.Kind, to.Kind)
	case from.Kind == schema.Array || from.Kind == schema.Pointer:
		if from.Len != to.Len {
			return false
		}
		conv.op, conv.elem = convertElements, c.compare(from.Elem, to.Elem, at)
	case from.Kind == schema.Map:
		// Keys that lose a field could become equal.
		conv.key = c.compare(from.Key, to.Key, at)
		if conv.key == nil || conv.key.losesValues(map[*conversion]bool{}) {
			return false
		}
		conv.op, conv.changes, conv.elem = convertPairs, from.Framed != to.Framed, c.compare(from.Elem, to.Elem, at)
	case from.Kind == schema.Struct:
		c.fillStruct(conv, from, to, at)
		return true
	default:
		return from.Name == to.Name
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

func (c *comparison) fillStruct(conv *conversion, from, to *schema.Type, at place) {
	m := matching{from: c.from, to: c.to}
	own := m.match(from, to)
	conv.op = convertFields
	conv.stored = slices.DeleteFunc(slices.Clone(m.stored), func(s *member) bool { return s.parent != nil })
	conv.parts = c.partsFor(conv, own, at)
	for _, s := range m.closed {
		if s.taken {
			continue
		}
		conv.loses = true
		if gone := at.of(s); !c.migrates() && !c.mayDrop(gone) && !s.IsMethod() {
			c.problems = append(c.problems, fmt.Sprintf("stored field %s is gone: if it was renamed, tag the new field `wt:\"was=%s\"`; "+
				"to discard its values, pass wt.AllowDrop(%q)", gone.full, s.Name, gone.full))
		}
	}
	conv.changes = conv.loses || storedOutline(conv.shape, conv.stored) != declaredOutline(conv.result, conv.parts)
}

func (c *comparison) partsFor(conv *conversion, declared []*member, at place) (parts []part) {
	for _, d := range declared {
		if d.open && d.filled() {
			embedded := part{embedded: d.shape, parts: c.partsFor(conv, d.children, at)}
			if c.to.Table.Resolve(d.Type).Kind == schema.Pointer {
				embedded.literal = "\x01"
			}
			parts = append(parts, embedded)
			continue
		}
		if s := d.source; s != nil {
			if inner := c.compareMembers(s, d, at); inner != nil {
				parts = append(parts, part{conv: inner, source: s, to: d.path})
				continue
			}
			conv.loses = true
			if !c.migrates() && !d.IsMethod() {
				c.problems = append(c.problems, fmt.Sprintf("field %s is stored as %v and declared as %v, which is not converted automatically: "+
					"it needs version=%d on the pk and %s", at.of(s).full, s.Type, d.Type, max(c.from.Table.Version+1, c.to.Table.Version), c.migrateCall()))
			}
		}
		zero, err := c.to.AppendZero(nil, d.Type, c.rules.Zeros)
		if err != nil {
			c.problems = append(c.problems, fmt.Sprintf("field %s needs its zero value, which cannot be stored (%v): make the field a pointer", at.of(d).full, err))
		}
		parts = append(parts, part{literal: string(zero)})
	}
	return parts
}

// compareMembers finds no fault with what a method returned, since the program computes it again.
func (c *comparison) compareMembers(stored, declared *member, at place) *conversion {
	before := len(c.problems)
	conv := c.compare(stored.Type, declared.Type, at.of(stored))
	if declared.IsMethod() && len(c.problems) > before {
		c.problems = c.problems[:before]
		return nil
	}
	return conv
}

// An outline spells the order of a struct's members and the sparse structs around them. A stored
// and a declared struct with one outline have the same bytes, if each member does.
func outline(s *rowcodec.Shape, members []string) string {
	if s.Sparse {
		return "(" + strings.Join(members, ",") + ")"
	}
	return strings.Join(members, "")
}

func storedOutline(s *rowcodec.Shape, members []*member) string {
	var each []string
	for _, m := range members {
		each = append(each, m.outline())
	}
	return outline(s, each)
}

func (m *member) outline() string {
	if m.open {
		return storedOutline(m.shape, m.children)
	}
	return fmt.Sprintf("#%d", m.number)
}

func declaredOutline(s *rowcodec.Shape, parts []part) string {
	each := make([]string, len(parts))
	for i, p := range parts {
		switch {
		case p.literal != "":
			each[i] = "new"
		case p.embedded != nil:
			each[i] = declaredOutline(p.embedded, p.parts)
		case p.conv != nil:
			each[i] = p.source.outline()
		}
	}
	return outline(s, each)
}

// migrates reports whether a migration will see every stored value.
func (c *comparison) migrates() bool { return c.rose && c.rules.Migrates }

func (c *comparison) migrateCall() string {
	return fmt.Sprintf("wt.Migrate(func(from int, old wt.Record, row *%s) error {...})", c.to.Table.Name)
}

// mayDrop reports whether AllowDrop names a field, or one that holds it.
func (c *comparison) mayDrop(field place) bool {
	for _, allowed := range c.rules.AllowDrop {
		allowed = strings.TrimSpace(allowed)
		for _, name := range []string{field.full, field.short} {
			if rest, ok := strings.CutPrefix(name+".", allowed+"."); ok && (rest == "" || len(allowed) > len(c.to.Table.Name)) {
				return true
			}
		}
	}
	return false
}

// markChanges spreads "changes" from each conversion to those that contain it. It comes last, and
// repeats until nothing moves, because recursive types make cycles.
func (c *comparison) markChanges() {
	for again := true; again; {
		again = false
		for _, conv := range c.known {
			if conv != nil && !conv.changes && slices.ContainsFunc(conv.inner(), func(in *conversion) bool { return in.changes }) {
				conv.changes, again = true, true
			}
		}
	}
}
