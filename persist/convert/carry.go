package convert

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// carry sets out the step to a description that the store has had, with all that it lacks added as carried.
func (a *adoption) carry(lineage schema.Lineage, origins map[string]string) (err error) {
	from, to := a.stored.Table, withZeros(a.declared)
	for path, f := range to.Fields() {
		f.Origin = origins[path]
	}
	if lineage.Newest == nil {
		lineage.Newest = from.WithoutCarried()
		lineage.Newest.Lineage = new(schema.Lineage) // which makes it a stored description
	}
	if lineage.Newest.JSON != to.JSON {
		to = to.CopyWith(func(typ *schema.Type) { typ.Carries = typ.Kind == schema.JSON })
	}
	if lineage.Newest.Digest() == a.declared.Table.Digest() {
		lineage.Newest = nil
	}
	to.Lineage = &lineage
	a.main, err = carryingStep(a.whole, to, a.declared, a.rules)
	return err
}

// A lack is a stored member that a declared struct has no field for.
type lack struct {
	owner  *schema.Type // the declared struct
	stored *member
	at     place // of the stored struct
}

// carryingStep adds the stored fields that a description lacks to it, and returns the step there.
// declared has the program's code, and is nil for a description that is not the running one.
func carryingStep(from *keyplan.Plan, to *schema.Table, declared *keyplan.Plan, rules Rules) (*step, error) {
	own, err := withCode(to, declared)
	if err != nil {
		return nil, err
	}
	trial := newStepByOrigin(from, own, rules)
	c := carrier{trial: trial, to: to, copies: map[string]string{}}
	for _, l := range trial.lacks {
		c.add(l)
	}
	if declared != nil {
		c.keepRevisions()
		c.keepReferences()
	}
	whole, err := withCode(to, declared)
	if err != nil {
		return nil, err
	}
	s := newStepByOrigin(from, whole, rules)
	for path, f := range to.Fields() {
		if !f.Carried {
			continue
		}
		if _, err := whole.AppendZero(nil, f.Type, nil); err != nil {
			s.problem("stored field %s.%s cannot be carried, since its zero value cannot be stored: "+
				"to discard its values, pass wt.AllowDrop(\"%[1]s.%[2]s\")", to.Name, path)
		}
	}
	return s, nil
}

// A carrier adds carried fields to a description.
type carrier struct {
	trial  *step // to the description as it was
	to     *schema.Table
	copies map[string]string // the names that stored recursive types have in to
	ofRow  []move
}

// A move takes a member of the stored row to a carried field of the new one.
type move struct {
	stored []string
	name   string
}

func (c *carrier) add(l lack) {
	origin := originOf(l.stored.Field)
	if slices.ContainsFunc(l.owner.Fields, func(f schema.Field) bool { return f.Carried && f.Origin == origin }) {
		return // two stored structs have become this one
	}
	f := *l.stored.Field
	f.Name = unused(strings.TrimRight(f.Name, "'"), c.namesIn(l.owner, map[string]bool{}))
	f.Origin, f.Carried, f.Type = origin, true, c.copyType(f.Type, l.at.of(l.stored))
	l.owner.Fields = append(l.owner.Fields, f)
	if l.owner == c.to.Row {
		c.ofRow = append(c.ofRow, move{l.stored.path, f.Name})
	}
}

// namesIn adds the names of a struct's fields to a set, also those of the structs that it embeds.
func (c *carrier) namesIn(typ *schema.Type, names map[string]bool) map[string]bool {
	for _, f := range typ.Fields {
		seen := names[f.Name]
		names[f.Name] = true
		if inner := c.to.Resolve(f.Type); f.Embedded && !seen {
			if inner.Kind == schema.Pointer {
				inner = c.to.Resolve(inner.Elem)
			}
			c.namesIn(inner, names)
		}
	}
	return names
}

// copyType copies a stored type into the description, without the fields that may be dropped.
func (c *carrier) copyType(stored *schema.Type, at place) *schema.Type {
	if stored == nil {
		return nil
	}
	if stored.Kind == schema.Ref {
		return &schema.Type{Kind: schema.Ref, Name: c.copyRecursive(stored.Name, at)}
	}
	typ := *stored
	typ.Carries, typ.Fields, typ.Plain = false, nil, nil
	typ.Key, typ.Elem = c.copyType(typ.Key, at), c.copyType(typ.Elem, at)
	for _, f := range stored.Fields {
		if inner := at.of(newMember(&f, nil)); !c.trial.mayDrop(inner) {
			f.Carried, f.Type = false, c.copyType(f.Type, inner)
			typ.Fields = append(typ.Fields, f)
		}
	}
	return &typ
}

func (c *carrier) copyRecursive(stored string, at place) string {
	name, done := c.copies[stored]
	if done {
		return name
	}
	for name = stored; c.to.Types[name] != nil; {
		name += "'"
	}
	if c.to.Types == nil {
		c.to.Types = map[string]*schema.Type{}
	}
	target := new(schema.Type)
	c.copies[stored], c.to.Types[name] = name, target
	*target = *c.copyType(c.trial.from.Table.Types[stored], at)
	return name
}

// carriedPath returns where a stored path leads in the new row, or nil unless that is to a carried field.
func (c *carrier) carriedPath(stored []string) []string {
	for _, m := range c.ofRow {
		if n := len(m.stored); n <= len(stored) && slices.Equal(m.stored, stored[:n]) {
			return slices.Concat([]string{m.name}, stored[n:])
		}
	}
	return nil
}

// keepRevisions has the table go on giving revisions and keeping history for a release that has them.
func (c *carrier) keepRevisions() {
	from, to := c.trial.from.Table, c.to
	if to.Revision == nil {
		if to.Revision = c.carriedPath(from.Revision); !c.compiles() {
			to.Revision = nil // AllowDrop has named it
		}
	}
	history := place{full: to.Name + ".history", short: to.Name + ".history"}
	if to.History == 0 && from.History > 0 && to.Revision != nil && !c.trial.mayDrop(history) {
		to.History, to.Lineage.KeepsHistory = from.History, true
	}
}

// keepReferences keeps those in force that the running release lacks. Otherwise it would leave orphans,
// with which their own release could not start again.
func (c *carrier) keepReferences() {
	names := map[string]bool{}
	for _, x := range c.to.Indexes {
		names[x.Name] = true
	}
	for _, x := range c.trial.lackedReferences(c.carriedPath) {
		x.Name = unused(x.Name, names)
		if c.to.Indexes = append(c.to.Indexes, x); !c.compiles() {
			c.to.Indexes = c.to.Indexes[:len(c.to.Indexes)-1]
		}
	}
}

func (c *carrier) compiles() bool {
	_, err := keyplan.Compile(storedForm(c.to))
	return err == nil
}
