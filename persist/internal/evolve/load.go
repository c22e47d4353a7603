package evolve

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/schema"
)

// Load calls load with a loader that takes rows in their stored form. That differs from the declared
// one only after a read-only open, and then no value differs, so the stored indexes serve as they are.
func Load(stored, declared *schema.Plan, to table.Loader, load func(table.Loader) error) error {
	change, err := schema.Compare(stored, declared, schema.Rules{Unicode: schema.UnicodeVersion})
	switch {
	case err != nil:
		return err
	case change == nil || !change.RewritesRows():
		return load(to)
	}
	c := &convertingLoader{Loader: to}
	c.converters.New = func() any { return change.Converter() }
	if err := load(c); err != nil {
		return err
	}
	if failure := c.failure.Load(); failure != nil {
		return fmt.Errorf("table %s: %w", declared.Table.Name, *failure)
	}
	return nil
}

type convertingLoader struct {
	table.Loader
	converters sync.Pool
	failure    atomic.Pointer[error]
}

func (c *convertingLoader) Row(link uint32, stored string) {
	converter := c.converters.Get().(*schema.Converter)
	defer c.converters.Put(converter)
	row, err := converter.Convert(stored)
	if err != nil {
		c.failure.CompareAndSwap(nil, &err)
		return
	}
	c.Loader.Row(link, row)
}
