package importer

import (
	"fmt"
	"strings"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// storedRow stands in for the number of a row that is in the store.
const storedRow = 0

// A keySet has keys of a unique index, each with the number of its row. It takes no more memory
// than that index does in a program.
type keySet struct{ index.Map }

func newKeySet(x *keyplan.IndexPlan) keySet {
	return keySet{index.New(index.Default(true, x.Width), x.Width)}
}

// put adds a key, and returns the row that had it before, if any did.
func (s keySet) put(key string, number uint32) (earlier uint32, repeated bool, err error) {
	if !s.HasRoom() {
		return 0, false, fmt.Errorf("an index is %w", errs.ErrTooLarge)
	}
	earlier, repeated = s.Set(key, number)
	return earlier, repeated, nil
}

// inFields names the fields behind an error of an index.
func inFields(x *keyplan.IndexPlan, err error) error {
	names := make([]string, len(x.Fields))
	for i, path := range x.Fields {
		names[i] = strings.Join(path, ".")
	}
	return fmt.Errorf("field %s: %w", strings.Join(names, "+"), err)
}

func (l *load) duplicate(x *keyplan.IndexPlan, key string, other uint32) error {
	err := &errs.DuplicateError{Table: l.Table, Index: x.Name, Key: x.Format(key)}
	holder, advice := "a stored row", ""
	if other != storedRow {
		holder = l.placeOf(other).String()
	}
	if x == l.plan.Indexes[0] {
		advice = "; -upsert replaces it"
	}
	return inFields(x, fmt.Errorf("%w; %s has it too%s", err, holder, advice))
}

// A checker holds the keys of the table as the import would leave it, so the order of rows does not
// matter.
type checker struct {
	*load
	unique  map[*keyplan.IndexPlan]keySet // the secondary ones
	targets map[string]target             // by the names of the tables that are referred to
	entries keyplan.Entries
}

// A target is a table that rows refer to, and its stored primary keys.
type target struct {
	primary *keyplan.IndexPlan
	keys    keySet
}

func (l *load) check(store *persist.Store) error {
	c := checker{load: l, unique: map[*keyplan.IndexPlan]keySet{}, targets: map[string]target{}}
	for number, x := range l.plan.Indexes {
		if number > 0 && x.Unique && !x.UsesRevision { // the revision is not known before the commit
			c.unique[x] = newKeySet(x)
		}
		if err := c.loadTarget(store, x.Ref); err != nil {
			return err
		}
	}
	if err := c.addStored(store); err != nil {
		return err
	}
	l.Added = -l.Replaced
	return l.eachNew("check", func(number uint32, row string) error {
		l.Added++
		return c.add(number, row)
	})
}

func (c *checker) loadTarget(store *persist.Store, name string) error {
	if _, loaded := c.targets[name]; loaded || name == "" {
		return nil
	}
	plan, err := browse.FindPlan(c.stored, name)
	if err != nil {
		return err
	}
	t := target{plan.Indexes[0], newKeySet(plan.Indexes[0])}
	c.targets[name] = t
	return store.Scan(c.ctx, name, func(_ *keyplan.Plan, row string) error {
		if err := t.primary.Entries(&c.entries, row); err != nil {
			return err
		}
		_, _, err := t.keys.put(c.entries.At(0), storedRow)
		return err
	})
}

// addStored takes in the unique keys of the stored rows that stay. If new rows clash with those, it
// reports the first of them.
func (c *checker) addStored(store *persist.Store) error {
	var clash error
	var clashing uint32
	err := store.Scan(c.ctx, c.Table, func(_ *keyplan.Plan, row string) error {
		switch number := c.numberOf(&c.entries, row); {
		case number == storedRow:
			return c.addUnique(row)
		case c.Upsert:
			c.Replaced++
		case clash == nil || number < clashing:
			clash, clashing = c.duplicate(c.plan.Indexes[0], c.entries.At(0), storedRow), number
		}
		return nil
	})
	if err == nil && clash != nil {
		return c.at(c.placeOf(clashing), clash)
	}
	return err
}

func (c *checker) addUnique(row string) error {
	for x := range c.unique {
		if err := c.eachKey(x, row, func(key string) error { return c.claim(x, key, storedRow) }); err != nil {
			return err
		}
	}
	return nil
}

// add checks a new row against every index, since any of them can refuse a key.
func (c *checker) add(number uint32, row string) error {
	for _, x := range c.plan.Indexes {
		err := c.eachKey(x, row, func(key string) error {
			if err := c.claim(x, key, number); err != nil {
				return err
			}
			return c.checkReference(x, key)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) eachKey(x *keyplan.IndexPlan, row string, visit func(key string) error) error {
	if err := x.Entries(&c.entries, row); err != nil {
		return inFields(x, err)
	}
	for i := range c.entries.Len() {
		if err := visit(c.entries.At(i)); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) claim(x *keyplan.IndexPlan, key string, number uint32) error {
	keys, isUnique := c.unique[x]
	if !isUnique {
		return nil
	}
	earlier, repeated, err := keys.put(key, number)
	if repeated {
		return c.duplicate(x, key, earlier)
	}
	return err
}

func (c *checker) checkReference(x *keyplan.IndexPlan, entry string) error {
	if x.Ref == "" {
		return nil
	}
	key, refers := x.Target(entry)
	if !refers {
		return nil
	}
	t := c.targets[x.Ref]
	_, found := t.keys.Get(key)
	if other := c.loadOf(x.Ref); !found && other != nil {
		_, found = other.rows.Get(key)
	}
	if !found {
		return inFields(x, fmt.Errorf("%w: table %s has no row %s", errs.ErrReference, x.Ref, t.primary.Format(key)))
	}
	return nil
}
