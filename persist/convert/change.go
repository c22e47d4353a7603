// Package convert compares a table's stored description with its declared one, and rewrites rows from
// the one to the other. It loses no value that the program has not named.
//
// This package serves the runtime and the commands. Programs do not import it, and its API may change.
package convert

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// Rules is what a comparison needs to know besides the two descriptions.
type Rules struct {
	AllowDrop []string  // stored fields that may be discarded, as "Order.Note"
	Migrate   Migration // nil if the program has none for the table
	Unicode   string    // the version behind the stored folded keys
	Declared  []string  // the program's tables
}

// A Migration makes a row of the declared version from a stored one. converted is the row with the
// fields that follow their names.
type Migration func(from int, old rowcodec.Record, converted string) (row string, err error)

// ErrDropRow is what a migration returns for a row that is to be left out.
var ErrDropRow = errors.New("the migration leaves the row out")

// A Change takes a stored table to its declared form. It is safe for concurrent use.
type Change struct {
	From, To *keyplan.Plan

	// Migrates says that the version rose, so every row goes through the program's migration.
	Migrates bool
	// Same holds, for each index of To, the number of an index of From with the very same entries, or -1.
	Same []int
	// KeepsCounter says that the primary key is the field it was, so that automatic keys given
	// under From must not be given again.
	KeepsCounter bool
	// Returns says that the table has had the declared description before.
	Returns bool

	// A row goes through these in turn. All but step may be nil.
	join       *nesting
	lead, step *step
	split      *nesting

	recomputes bool // the methods run again on every row
	// uncertain says that the rows keep their bytes unless the program's code finds something to change.
	uncertain     bool
	rewrites      bool
	sameIfTrusted []int // Same, were the stored results of methods right
}

// Compare works out how to get from a stored table to a declared one, and returns nil if they are
// the same. If that would lose or misread data, the error is an ErrSchema that lists every problem.
func Compare(stored, declared *keyplan.Plan, rules Rules) (*Change, error) {
	from, to := stored.Table, declared.Table
	refolds := rules.Unicode != keyplan.UnicodeVersion && slices.ContainsFunc(from.Indexes, schema.Index.Folds)
	switch {
	case !refolds && from.Equal(to) && from.Program == to.Program:
		return nil, nil
	case to.Version < from.Version:
		return nil, refuse(to, fmt.Sprintf("the store has version %d, which is newer than this program's %d: "+
			"open it with the program that wrote it, or a later one", from.Version, to.Version))
	}
	s := newStep(stored, declared, rules)
	if len(s.problems) > 0 {
		return nil, refuse(to, s.problems...)
	}
	return (&Change{From: stored, To: declared, step: s}).complete(), nil
}

// complete works out the rest of a change from its stages.
func (c *Change) complete() *Change {
	c.Migrates, c.KeepsCounter = c.step.migrates(), c.step.keepsKey() && (c.lead == nil || c.lead.keepsKey())
	if c.lead != nil {
		c.Same = slices.Repeat([]int{-1}, len(c.To.Indexes))
	} else {
		c.Same = c.step.matchIndexes(c.From.Indexes, c.To.Indexes)
	}
	c.distrustCode(c.join != nil || c.lead != nil || c.split != nil || c.Migrates || c.step.row.changes)
	return c
}

func refuse(t *schema.Table, problems ...string) error {
	if len(problems) == 1 {
		return fmt.Errorf("%w: table %s: %s", errs.ErrSchema, t.Name, problems[0])
	}
	return fmt.Errorf("%w: table %s:\n\t%s", errs.ErrSchema, t.Name, strings.Join(problems, "\n\t"))
}

// RewritesRows reports whether a row's bytes can differ after the change.
func (c *Change) RewritesRows() bool { return c.rewrites }

// A Converter rewrites rows for a change. It reuses its memory, so each goroutine needs its own.
type Converter struct {
	change *Change
	rewriter
	unmigrated string
}

// Converter returns a new converter.
func (c *Change) Converter() *Converter { return &Converter{change: c} }

// Convert returns a valid stored row in the declared form, which may be the row itself. Values follow
// their names, a new field is zero, and then the migration runs. An error names the row, unless it is ErrDropRow.
func (v *Converter) Convert(stored string) (string, error) {
	row, err := v.convert(stored)
	switch {
	case errors.Is(err, ErrDropRow):
		return "", ErrDropRow
	case err != nil:
		return "", fmt.Errorf("table %s: %w, in the stored row with %s", v.change.To.Table.Name, err, NameRow(v.change.From, stored))
	}
	return row, nil
}

func (v *Converter) convert(old string) (row string, err error) {
	c := v.change
	if c.join != nil {
		old, err = c.join.join(old)
	}
	if err == nil && c.lead != nil {
		old, err = v.rewrite(c.lead, old)
	}
	if err == nil {
		row, err = v.rewrite(c.step, old)
	}
	if err == nil && c.split != nil {
		row, err = c.split.split(&v.rewriter, row)
	}
	switch {
	case err != nil:
		return "", err
	case c.Migrates:
		v.unmigrated = row
		return c.step.migrate(old, row)
	case c.recomputes:
		return c.To.Recompute(row)
	}
	return row, nil
}

// Unmigrated returns the last row of a change that migrates, as it was before the migration ran.
func (v *Converter) Unmigrated() string { return v.unmigrated }

// NameRow returns the primary key of a valid row, by which people can reach it, as in "ID 7".
func NameRow(plan *keyplan.Plan, row string) string {
	var entries keyplan.Entries
	primary := plan.Indexes[0]
	if err := primary.Entries(&entries, row); err != nil {
		return "an invalid " + primary.Name
	}
	return primary.Name + " " + primary.Format(entries.At(0))
}
