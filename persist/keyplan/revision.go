package keyplan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist/schema"
)

// compileRevision finds the revision field and the indexes that hold it.
func (p *Plan) compileRevision() error {
	t := p.Table
	if t.History < 0 || t.History > 0 && len(t.Revision) == 0 {
		return errors.New("history needs a revision field and a positive duration")
	}
	if len(t.Revision) == 0 {
		return nil
	}
	w, err := p.startWalk().along(new(IndexPlan), t.Revision)
	if err != nil {
		return fmt.Errorf("revision: %w", err)
	}
	if w.typ.Kind != schema.Uint64 || w.optional {
		return errors.New("a revision is a uint64 that every row has")
	}
	p.revision = w.route
	for _, x := range p.Indexes {
		x.UsesRevision = slices.ContainsFunc(x.Fields, func(path []string) bool {
			return len(path) <= len(t.Revision) && slices.Equal(path, t.Revision[:len(path)])
		})
		if x.UsesRevision && x.Unique {
			return fmt.Errorf("index %s is unique, so it cannot hold the revision", x.Name)
		}
	}
	return nil
}

// RevisionOffset returns where in row the revision's 8 little-endian bytes lie.
// The table must have a revision field.
func (p *Plan) RevisionOffset(row string) int { return p.revision.offsetIn(row) }
