package convert

import (
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// matchIndexes returns what Change has as Same and KeepsCounter.
func (s *step) matchIndexes(refolds bool) (sources []int, keepsCounter bool) {
	sameFields := func(stored, declared *keyplan.IndexPlan, exactly bool) bool {
		return slices.EqualFunc(stored.Fields, declared.Fields, func(from, to []string) bool {
			source, conv := s.row.source(to)
			return conv != nil && slices.Equal(source, from) && (!exactly || !conv.changes)
		})
	}
	sameKeys := func(stored, declared *keyplan.IndexPlan) bool {
		return stored.Unique == declared.Unique && stored.OmitZero == declared.OmitZero && stored.KeepNil == declared.KeepNil &&
			(!stored.Folds() || !refolds) && sameFields(stored, declared, true) &&
			stored.EncodesLike(declared)
	}
	from, to := s.from.Indexes, s.to.Indexes
	// After a migration the key can be any field under any name, so the counter stays.
	keepsCounter = s.migrates() || sameFields(from[0], to[0], false)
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
	return sources, keepsCounter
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
