package convert

import (
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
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
