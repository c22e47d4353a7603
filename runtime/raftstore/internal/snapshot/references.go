package snapshot

import "slices"

// keptReferences returns the declared indexes of a table that refer to the same rows as in the snapshot.
func (s *source) keptReferences(sources []source) (kept []int) {
	declared := s.plan
	if s.change != nil {
		declared = s.change.To
	}
	for index, x := range declared.Indexes {
		former := x.Ref
		if s.change != nil {
			former = s.change.FormerTarget(index)
		}
		if slices.ContainsFunc(sources, func(to source) bool {
			return to.Schema.Name == former && to.name == x.Ref && (to.change == nil || to.change.Same[0] == 0)
		}) {
			kept = append(kept, index)
		}
	}
	return kept
}
