package evolve

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/keyplan"
)

// Stored is the stored table behind a declared one.
type Stored struct {
	*format.Table // nil if there is none
	// Unmade is the change that a read-only open could not make to the files.
	Unmade *convert.Change
	// Carrying stands in for the declared plan if the table keeps values for another release.
	Carrying *keyplan.Plan
}

// load hands the host the tables of a manifest.
func (o *opening) load(m *format.Manifest, e evolution) error {
	stored := make([]Stored, len(o.Tables))
	for i, declared := range o.Tables {
		stored[i].Table = m.Table(declared.Plan.Table.Name)
		if c := e.changeOf(stored[i].Table); c != nil && o.store.ReadOnly {
			stored[i].Unmade = c.Change
		}
		var err error
		if stored[i].Carrying, err = o.carryingPlan(stored[i], declared.Plan); err != nil {
			return err
		}
	}
	return o.host.Load(m, stored)
}

// Load calls load with a loader that takes the stored rows and indexes, and passes them on in their declared
// form. It holds back an index whose stored entries are not the declared ones.
func (s Stored) Load(to table.Loader, load func(table.Loader) error) error {
	if s.Unmade == nil {
		return load(to)
	}
	c := &convertingLoader{Loader: to, change: s.Unmade}
	c.converters.New = func() any { return s.Unmade.Converter() }
	if err := load(c); err != nil {
		return err
	}
	if failure := c.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

type convertingLoader struct {
	table.Loader
	change     *convert.Change
	converters sync.Pool
	failure    atomic.Pointer[error]
}

func (c *convertingLoader) Index(stored int, entries index.Map) {
	number := slices.Index(c.change.Same, stored)
	if number >= 0 && c.change.To.Indexes[number].Backend == c.change.From.Indexes[stored].Backend {
		c.Loader.Index(number, entries)
	}
}

func (c *convertingLoader) Row(link uint32, row string) {
	if c.change.RewritesRows() {
		converter := c.converters.Get().(*convert.Converter)
		defer c.converters.Put(converter)
		var err error
		if row, err = converter.Convert(row); err != nil {
			c.failure.CompareAndSwap(nil, &err)
			return
		}
	}
	c.Loader.Row(link, row)
}
