package evolve

import (
	"slices"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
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
	return convert.WithCode(description, declared)
}
