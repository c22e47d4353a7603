package evolve

import (
	"slices"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// renameBack finds the declared tables that another release has renamed, and gives them their names again.
func (o *opening) renameBack(m *format.Manifest) (made []convert.Rename, err error) {
	for _, declared := range o.Tables {
		name := declared.Plan.Table.Name
		// A program that renames a table itself, and declares the old name, means a new table by it.
		if m.Table(name) != nil || slices.ContainsFunc(o.Renames, func(r convert.Rename) bool { return r.From == name }) {
			continue
		}
		at := slices.IndexFunc(m.Tables, func(t *format.Table) bool {
			hadName := slices.ContainsFunc(t.Renamed, func(r [2]string) bool { return r[0] == name })
			return hadName && !o.Declares(t.Schema.Name) && !slices.Contains(o.Keep, t.Schema.Name) && t.Schema.HasHad(declared.Plan.Table)
		})
		if at < 0 {
			continue
		}
		made = append(made, convert.Rename{From: m.Tables[at].Schema.Name, To: name})
		if err := rename(m, made[len(made)-1]); err != nil {
			return nil, err
		}
	}
	return made, nil
}

// carryingPlan returns the plan by which a program must work on a table that keeps more than it declares,
// or nil if the declared plan will do.
func (o *opening) carryingPlan(s Stored, declared *keyplan.Plan) (*keyplan.Plan, error) {
	if s.Table == nil || declared.Table.Lineage != nil { // the command declares it all
		return nil, nil
	}
	description := s.Schema
	if s.Unmade != nil {
		description = s.Unmade.To.Table
	}
	carried := description.Carrying()
	if len(carried) == 0 {
		return nil, nil
	}
	o.store.Logger.Warn("carrying values for another release", "dir", o.store.Dir.Path, "table", description.Name, "fields", carried)
	plan, err := convert.WithCode(description, declared)
	if err != nil || !o.store.ReadOnly {
		return plan, err
	}
	return convert.WithCode(o.withFittedReferences(plan), declared)
}

// withFittedReferences is fitReferences for a read-only open, whose keys become narrow only as they are loaded.
func (o *opening) withFittedReferences(plan *keyplan.Plan) *schema.Table {
	description := *plan.Table
	description.Indexes = slices.Clone(description.Indexes)
	for i, x := range plan.Indexes {
		if at := slices.IndexFunc(o.Tables, func(t Table) bool { return t.Plan.Table.Name == x.Ref }); at >= 0 {
			description.Indexes[i].RefKinds = x.RefKindsFor(o.Tables[at].Plan.Indexes[0])
		}
	}
	return &description
}
