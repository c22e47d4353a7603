package convert

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// Releases come and go on one store. A description that is new to it is judged by the names of its fields, and
// must account for every stored value. One that it has had before is matched by the origins of its fields
// instead: numbers narrow again if they fit, and the fields that it lacks are carried (carry.go).
//
// Either way, rows are converted between whole descriptions, in which carried fields are ordinary ones.
// Nested carried values are put in their places before that, and taken out again after it (nested.go).

// Adopt is Compare for a store, which remembers its tables' descriptions. Change.To is the one to store.
func Adopt(stored, declared *keyplan.Plan, rules Rules) (*Change, error) {
	from, to := stored.Table, declared.Table
	unchanged := from.Declared().Equal(to)
	switch {
	case to.Lineage != nil:
		return adoptEdit(stored, declared, rules)
	case to.Version < from.Version, unchanged && from.Lineage == nil:
		return Compare(stored, declared, rules)
	}
	a := &adoption{stored: stored, declared: declared, rules: rules}
	var err error
	if !unchanged || len(from.Carrying()) > 0 {
		err = a.choose()
	}
	if err != nil {
		return nil, err
	}
	if unchanged && (a.main == nil || a.carriesAsBefore()) {
		same, err := WithCode(from, declared)
		if err != nil {
			return nil, err
		}
		return Compare(stored, same, rules)
	}
	return a.change()
}

// adoptEdit takes a description that the command has made from the stored one, or from its Whole.
func adoptEdit(stored, edited *keyplan.Plan, rules Rules) (*Change, error) {
	if stored.Table.Lineage == nil || stored.Table.Lineage.Whole == nil || edited.Table.Lineage.Whole != nil {
		return Compare(stored, edited, rules)
	}
	whole, err := wholeOf(stored)
	if err != nil {
		return nil, err
	}
	a := &adoption{stored: stored, declared: edited, rules: rules, whole: whole, main: newStep(whole, edited, rules)}
	return a.change()
}

// An adoption works out the way from a stored description to a declared one.
type adoption struct {
	stored, declared *keyplan.Plan
	rules            Rules

	whole      *keyplan.Plan // of the stored rows
	lead, main *step         // from there to the whole form of the new rows; lead may be nil
	returns    bool          // the store has had the declared description
}

func (a *adoption) choose() (err error) {
	from := a.stored.Table
	if a.whole, err = wholeOf(a.stored); err != nil {
		return err
	}
	lineage := schema.Lineage{Releases: map[string]map[string]string{}}
	if from.Lineage != nil {
		maps.Copy(lineage.Releases, from.Lineage.Releases)
		lineage.Newest = from.Lineage.Newest
	}
	lineage.Releases[from.Digest()] = originsOf(from.WithoutCarried())
	digest := a.declared.Table.Digest()
	origins, returns := lineage.Releases[digest]
	if a.main, err = a.byName(a.whole); err != nil {
		return err
	}
	if !returns && len(a.main.problems) > 0 {
		origins, returns = lineage.Releases[digestBeforeFormat3(a.declared.Table)]
	}
	a.returns = returns
	switch {
	case returns && (lineage.Newest != nil || !a.needsNoCarrying()):
		return a.carry(lineage, origins)
	case lineage.Newest != nil:
		if err := a.tryFromNewest(lineage.Newest); err != nil {
			return err
		}
	}
	if to := a.main.to.Table; to.Version == from.Version {
		a.main.giveOrigins()
		lineage.Releases[digest], lineage.Newest = originsOf(to), nil
		to.Lineage = &lineage
	}
	return nil
}

// byName returns the step to a copy of the declared description, for a release that is taken as new.
func (a *adoption) byName(from *keyplan.Plan) (*step, error) {
	table := a.declared.Table
	if table.Version == from.Table.Version {
		table = withZeros(a.declared)
	}
	to, err := withCode(table, a.declared)
	if err != nil {
		return nil, err
	}
	return newStep(from, to, a.rules), nil
}

// needsNoCarrying reports whether a known description also follows from the newest one as a new one would.
func (a *adoption) needsNoCarrying() bool {
	from, to := a.stored.Table, a.declared.Table
	return len(a.main.problems) == 0 && from.JSON == to.JSON && (from.History == 0 || to.History > 0) &&
		len(a.main.lackedReferences(func([]string) []string { return nil })) == 0
}

// tryFromNewest is for a new release on a table that has been rolled back. It was written as a successor
// either of the running release or of the newest, and so uses the names of one of them.
func (a *adoption) tryFromNewest(newest *schema.Table) error {
	target := newest.Copy()
	target.Name, target.Program = a.declared.Table.Name, ""
	lead, err := carryingStep(a.whole, target, nil, Rules{})
	if err != nil || len(lead.problems) > 0 {
		return err
	}
	main, err := a.byName(lead.to)
	if err != nil {
		return err
	}
	if cmp.Or(len(main.problems)-len(a.main.problems), main.losses-a.main.losses) <= 0 {
		a.lead, a.main = lead, main
	}
	return nil
}

// carriesAsBefore reports whether the running release, opening the table again, can leave its rows as they are.
func (a *adoption) carriesAsBefore() bool {
	carried := a.stored.Table.Carrying()
	for _, path := range carried {
		inside, isJSON := strings.CutSuffix(a.declared.Table.Name+"."+path, "*")
		drops := slices.ContainsFunc(a.rules.AllowDrop, func(name string) bool { return strings.HasPrefix(strings.TrimSpace(name), inside) })
		// Another program may read other parts of the JSON, and the command none.
		if isJSON && (drops || a.stored.Table.Program != a.declared.Table.Program) {
			return false
		}
	}
	return a.main.losses == 0 && slices.Equal(carried, a.main.to.Table.Carrying())
}

func (a *adoption) change() (*Change, error) {
	if len(a.main.problems) > 0 {
		return nil, refuse(a.declared.Table, a.main.problems...)
	}
	to, err := WithCode(storedForm(a.main.to.Table), a.declared)
	if err != nil {
		return nil, err
	}
	c := &Change{From: a.stored, To: to, Returns: a.returns, lead: a.lead, step: a.main}
	c.join, c.split = newNesting(a.whole, a.stored), newNesting(a.main.to, to)
	return c.complete(), nil
}

func originOf(f *schema.Field) string { return cmp.Or(f.Origin, f.Name) }

func originsOf(t *schema.Table) map[string]string {
	origins := map[string]string{}
	for path, f := range t.Fields() {
		if f.Origin != "" {
			origins[path] = f.Origin
		}
	}
	return origins
}

// giveOrigins gives each declared field the origin of the stored one that it continues. That of a new field
// is its name, unless another field of the struct has had that name before.
func (s *step) giveOrigins() {
	setOrigin := func(f *schema.Field, origin string) {
		if f.Origin = origin; origin == f.Name {
			f.Origin = ""
		}
	}
	for _, declared := range s.matched {
		taken := map[string]bool{}
		for _, d := range declared {
			if d.source != nil {
				taken[originOf(d.source.Field)] = true
				setOrigin(d.Field, originOf(d.source.Field))
			}
		}
		for _, d := range declared {
			if d.source == nil {
				setOrigin(d.Field, unused(d.Name, taken))
			}
		}
	}
}

// unused returns a name, with as many primes as it takes not to be in a set, and adds it to the set.
func unused(name string, taken map[string]bool) string {
	for taken[name] {
		name += "'"
	}
	taken[name] = true
	return name
}
