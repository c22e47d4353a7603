package evolve

import (
	"context"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/verify"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// DropTable deletes a stored table that the program does not declare, and that no row of another refers to.
// The table's ID and file numbers are never given again, so neither its records in the log nor the deletion
// of its files, however late, can reach a later table of that name.
func (p Program) DropTable(s *store.Store, name string) error {
	if !p.Declares(name) {
		if err := verify.Unreferenced(context.Background(), s, name); err != nil {
			return err
		}
	}
	err := changeNames(s, func(next *format.Manifest) error {
		dropped, err := p.undeclared(next, name)
		if err != nil {
			return err
		}
		next.Tables = slices.DeleteFunc(next.Tables, func(t *format.Table) bool { return t == dropped })
		return retarget(next, name, "")
	})
	if err == nil {
		s.Logger.Info("dropped table", "dir", s.Dir.Path, "table", name)
	}
	return err
}

// RenameTable renames a stored table. The program must declare neither name.
func (p Program) RenameTable(s *store.Store, from, to string) error {
	return changeNames(s, func(next *format.Manifest) error {
		if _, err := p.undeclared(next, from); err != nil {
			return err
		}
		if p.Declares(to) {
			return fmt.Errorf("%w: table %s is declared by this program", errs.ErrSchema, to)
		}
		return rename(next, convert.Rename{From: from, To: to})
	})
}

// changeNames publishes a changed manifest. A read-only store tries the change before it refuses, so that
// a caller can find a mistake without a writable open, which upgrades the format.
func changeNames(s *store.Store, change func(next *format.Manifest) error) error {
	if s.ReadOnly {
		if err := change(s.Manifest().Clone()); err != nil {
			return err
		}
	}
	return s.RunJob(context.Background(), func(context.Context) error {
		next := s.Manifest().Clone()
		if err := change(next); err != nil {
			return err
		}
		if err := s.Log.Sync(); err != nil { // or a crash could keep this change, and lose the commits before it
			return err
		}
		return s.Publish(next)
	})
}

func (p Program) undeclared(m *format.Manifest, name string) (*format.Table, error) {
	if p.Declares(name) {
		return nil, fmt.Errorf("%w: table %s is declared by this program; delete its rows, or remove its struct first", errs.ErrSchema, name)
	}
	return m.Find(name)
}

// applyRenames does the renames that are not done yet, and returns them.
func applyRenames(m *format.Manifest, renames []convert.Rename) ([]convert.Rename, error) {
	before := m.Clone()
	applied, err := convert.Names{Renames: renames}.Follow(catalog{m, renames})
	if err == nil && slices.EqualFunc(before.Tables, m.Tables, func(a, b *format.Table) bool { return a.Schema.Name == b.Schema.Name }) {
		return nil, nil // a later release took a rename back
	}
	return applied, err
}

// A catalog is the tables of a manifest. Each remembers the renames that gave it its name, so one that
// stays in a program's options never catches a newer table that has taken the old name.
type catalog struct {
	manifest *format.Manifest
	renames  []convert.Rename
}

func (c catalog) Has(table string) bool { return c.manifest.Table(table) != nil }

func (c catalog) Made(i int) bool {
	pair := [2]string{c.renames[i].From, c.renames[i].To}
	return slices.ContainsFunc(c.manifest.Tables, func(t *format.Table) bool { return slices.Contains(t.Renamed, pair) })
}

func (c catalog) Rename(r convert.Rename) error { return rename(c.manifest, r) }

// rename gives a stored table the next generation of its new name. No file holds the name.
func rename(m *format.Manifest, r convert.Rename) (err error) {
	if m.Table(r.To) != nil {
		return fmt.Errorf("%w: cannot rename table %s to %s, which is stored already; drop one of them first", errs.ErrSchema, r.From, r.To)
	}
	t := m.Table(r.From).Clone()
	description := *t.Schema
	description.Name = r.To
	if t.Plan, err = keyplan.Compile(&description); err != nil {
		return fmt.Errorf("%w: cannot rename table %s to %q: %w", errs.ErrSchema, r.From, r.To, err)
	}
	// The revisions that an earlier table gave under this name must not pass for this one's.
	if m.Generations[r.To] > 0 && !slices.ContainsFunc(t.Renamed, func(past [2]string) bool { return past[0] == r.To }) && t.Schema.Revision != nil {
		t.Horizon = max(t.Next(), history.NewFloor())
		t.Earliest = t.Horizon
	}
	t.Schema, t.Generation = &description, m.NextGeneration(r.To)
	// Back under a name that it had before, the table can be renamed from there again.
	t.Renamed = slices.DeleteFunc(slices.Clone(t.Renamed), func(past [2]string) bool { return past[0] == r.To })
	t.Renamed = append(t.Renamed, [2]string{r.From, r.To})
	m.Put(t)
	return retarget(m, r.From, r.To)
}

// renamesBefore returns the renames that count as done for a table created under a name: those that
// lead to it, and those that were meant for an earlier table of that name.
func renamesBefore(name string, renames []convert.Rename) (done [][2]string) {
	reached := name
	for _, r := range slices.Backward(renames) {
		if r.To == reached {
			done, reached = append(done, [2]string{r.From, r.To}), r.From
		} else if r.From == name {
			done = append(done, [2]string{r.From, r.To})
		}
	}
	return done
}
