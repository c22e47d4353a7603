package convert

import (
	"cmp"
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// FormerTarget returns the table that an index of To referred to before the change, by just the same keys, or "".
func (c *Change) FormerTarget(index int) string {
	if c.Same[index] < 0 {
		return ""
	}
	before, after := c.From.Indexes[c.Same[index]], c.To.Indexes[index]
	if before.Ref != "" && before.RefFields == after.RefFields {
		return before.Ref
	}
	// The primary index may have taken over the reference of an index on its leading fields.
	at := slices.IndexFunc(c.From.Indexes, func(x *keyplan.IndexPlan) bool {
		return x.Name == after.RefName && x.RefFields == 0 && !x.OmitZero && x.Folds() == before.Folds() &&
			slices.EqualFunc(x.Fields, before.Fields[:after.RefFields], slices.Equal)
	})
	if at < 0 {
		return ""
	}
	return c.From.Indexes[at].Ref
}

// lackedReferences returns an index to carry for each stored reference that the declared description lacks.
// carriedPath says where a field is carried, or gives nil.
func (s *step) lackedReferences(carriedPath func(stored []string) []string) (lacked []schema.Index) {
	for _, stored := range s.from.Table.Indexes {
		if stored.Ref == "" {
			continue
		}
		x, seen := referenceOf(stored), false
		for i, path := range x.Fields {
			if x.Fields[i] = carriedPath(path); x.Fields[i] == nil {
				x.Fields[i], seen = s.row.destination(path), true
			}
		}
		name := s.to.Table.Name + "." + x.ReferenceName()
		switch {
		case slices.ContainsFunc(x.Fields, func(path []string) bool { return path == nil }):
		case s.mayDrop(place{full: name, short: name}):
		case seen && !slices.Contains(s.rules.Declared, x.Ref): // the release sets the field, and could add no target for it
		case slices.ContainsFunc(s.to.Table.Indexes, func(own schema.Index) bool {
			return own.Ref != "" && slices.EqualFunc(referenceOf(own).Fields, x.Fields, slices.Equal)
		}):
		default:
			lacked = append(lacked, x)
		}
	}
	return lacked
}

// referenceOf returns an index that has another's reference, and none of its other rules.
func referenceOf(x schema.Index) schema.Index {
	n := cmp.Or(x.RefFields, len(x.Fields))
	return schema.Index{
		Name: cmp.Or(x.RefName, x.Name), Fields: slices.Clone(x.Fields[:n]), Backend: schema.Arctic, Persist: x.Persist,
		Fold: x.Fold, Folded: slices.DeleteFunc(slices.Clone(x.Folded), func(i int) bool { return i >= n }),
		OmitZero: x.OmitZero && x.RefFields == 0, Modifiers: x.Modifiers,
		Ref: x.Ref, RefDesc: x.RefDesc, RefKinds: x.RefKinds, Cascade: x.Cascade, Carried: true,
	}
}

// destination is the inverse of source. It returns nil for a stored path that leads to no declared field.
func (c *conversion) destination(stored []string) []string {
	switch {
	case len(stored) == 0:
		return []string{}
	case c.key != nil: // the path ends in MapKey or MapValue
		return stored
	case c.elem != nil:
		return c.elem.destination(stored)
	}
	for _, p := range sourced(c.parts) {
		if n := len(p.source.path); n <= len(stored) && slices.Equal(p.source.path, stored[:n]) {
			if rest := p.conv.destination(stored[n:]); rest != nil {
				return slices.Concat(p.to, rest)
			}
		}
	}
	return nil
}
