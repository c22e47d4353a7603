package convert

import (
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// sameFields reports whether the fields of a declared index are those of a stored one, and if asked, have
// the same bytes too.
func (s *step) sameFields(stored, declared schema.Index, exactly bool) bool {
	return slices.EqualFunc(stored.Fields, declared.Fields, func(from, to []string) bool {
		source, conv := s.row.source(to)
		return conv != nil && slices.Equal(source, from) && (!exactly || !conv.changes)
	})
}

// keepsKey reports whether the primary key is the field it was. After a migration it can be any field
// under any name, so it may be.
func (s *step) keepsKey() bool {
	return s.migrates() || s.sameFields(s.from.Table.Indexes[0], s.to.Table.Indexes[0], false)
}

// matchIndexes returns what Change has as Same.
func (s *step) matchIndexes(from, to []*keyplan.IndexPlan) (sources []int) {
	refolds := s.rules.Unicode != keyplan.UnicodeVersion
	sameKeys := func(stored, declared *keyplan.IndexPlan) bool {
		return stored.Unique == declared.Unique && stored.OmitZero == declared.OmitZero && stored.KeepNil == declared.KeepNil &&
			(!stored.Folds() || !refolds) && s.sameFields(stored.Index, declared.Index, true) &&
			stored.EncodesLike(declared)
	}
	for _, declared := range to {
		best := -1
		for i, stored := range from {
			// The entries of a non-unique index end in the primary key.
			same := !s.migrates() && sameKeys(stored, declared) && (stored.Unique || sameKeys(from[0], to[0]))
			if same && (best < 0 || stored.Persist && stored.Backend == declared.Backend) {
				best = i
			}
		}
		sources = append(sources, best)
	}
	return sources
}

// source returns the stored path and the conversion behind a declared field, or nil for a new one.
func (c *conversion) source(path []string) ([]string, *conversion) {
	if len(path) == 0 {
		return nil, c
	}
	if c.key != nil { // the path ends in MapKey or MapValue
		if path[0] == schema.MapKey {
			return path, c.key
		}
		return path, c.elem
	}
	if c.elem != nil {
		return c.elem.source(path)
	}
	for _, p := range sourced(c.parts) {
		if len(p.to) <= len(path) && slices.Equal(p.to, path[:len(p.to)]) {
			rest, conv := p.conv.source(path[len(p.to):])
			return slices.Concat(p.source.path, rest), conv
		}
	}
	return nil, nil
}
