package evolve

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// Load calls load with a loader that takes rows and indexes in their stored form. That differs from the
// declared one only after a read-only open, which cannot change the files, and so converts what it loads.
func Load(stored, declared *keyplan.Plan, to table.Loader, load func(table.Loader) error) error {
	if declared.Program != nil {
		declared = declared.Named()
	}
	change, err := convert.Compare(stored, declared, convert.Rules{Unicode: keyplan.UnicodeVersion})
	switch {
	case err != nil:
		return err
	case change == nil:
		return load(to)
	}
	c := &convertingLoader{Loader: to, plan: declared, rebuilt: map[int]index.Map{}}
	c.workers.New = func() any { return &loadWorker{converter: change.Converter()} }
	for i, x := range declared.Indexes {
		if x.Persist && change.Same[i] < 0 {
			c.rebuilt[i] = index.New(string(x.Backend), x.Width)
		}
	}
	if err := load(c); err != nil {
		return err
	}
	if failure := c.failure.Load(); failure != nil {
		return *failure
	}
	for number, entries := range c.rebuilt {
		to.Index(number, entries)
	}
	return nil
}

type convertingLoader struct {
	table.Loader
	plan    *keyplan.Plan
	rebuilt map[int]index.Map // by number: the indexes whose stored entries may be wrong
	workers sync.Pool
	failure atomic.Pointer[error]
}

type loadWorker struct {
	converter *convert.Converter
	entries   keyplan.Entries
}

func (c *convertingLoader) Index(number int, entries index.Map) {
	if c.rebuilt[number] == nil {
		c.Loader.Index(number, entries)
	}
}

func (c *convertingLoader) Row(link uint32, stored string) {
	w := c.workers.Get().(*loadWorker)
	defer c.workers.Put(w)
	row, err := w.converter.Convert(stored)
	if err == nil {
		err = c.addEntries(&w.entries, link, row)
	}
	if err != nil {
		c.failure.CompareAndSwap(nil, new(err))
		return
	}
	c.Loader.Row(link, row)
}

func (c *convertingLoader) addEntries(keys *keyplan.Entries, link uint32, row string) error {
	for number, entries := range c.rebuilt {
		x := c.plan.Indexes[number]
		if err := x.Entries(keys, row); err != nil {
			return err
		}
		for i := range keys.Len() {
			if !entries.HasRoom() {
				return fmt.Errorf("index %s is %w", x.Name, errs.ErrTooLarge)
			}
			if _, existed := entries.Insert(keys.At(i), link); existed {
				return fmt.Errorf("%w: two rows have %s in index %s", errs.ErrDuplicate, x.Format(keys.At(i)), x.Name)
			}
		}
	}
	return nil
}
