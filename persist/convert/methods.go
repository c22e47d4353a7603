package convert

import (
	"fmt"
	"slices"
) // distrustMethods makes a change compute every method key again, and rebuild the indexes on them.
// A migration encodes each row anew, which does the same.
func (c *Change) distrustMethods() {
	c.recomputes = c.To.CanRecompute() && !c.Migrates && (c.row.changes || c.From.Table.Program != c.To.Table.Program)
	if !c.recomputes {
		return
	}
	c.sameIfTrusted = slices.Clone(c.Same)
	for i, x := range c.To.Indexes {
		if x.UsesMethod() {
			c.Same[i] = -1
		}
	}
}

// Review returns a change with the same effect that spares the rows and indexes whose method keys turn
// out to be right. It calls scan at most once, to visit every stored row.
func (c *Change) Review(scan func(visit func(row string) error) error) (*Change, error) {
	if !c.recomputes || c.row.changes {
		return c, nil
	}
	reviewed := *c
	reviewed.recomputes, reviewed.Same = false, slices.Clone(c.sameIfTrusted)
	return &reviewed, scan(func(row string) error {
		fresh, err := c.To.Recompute(row)
		if err != nil {
			return fmt.Errorf("table %s: %w", c.To.Table.Name, err)
		}
		if fresh == row {
			return nil
		}
		reviewed.recomputes = true
		for i, x := range c.To.Indexes {
			if reviewed.Same[i] >= 0 && !x.SameFields(row, fresh) {
				reviewed.Same[i] = -1
			}
		}
		return nil
	})
}
