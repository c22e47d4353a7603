package table

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A Tail gathers what the log has to say about each table of a manifest.
type Tail struct {
	dir      string
	manifest *format.Manifest
	tables   map[uint32]*Changes
}

// NewTail returns an empty tail. The directory's path is for errors.
func NewTail(dir string, m *format.Manifest) *Tail {
	tail := &Tail{dir: dir, manifest: m, tables: map[uint32]*Changes{}}
	for _, t := range m.Tables {
		tail.tables[t.ID] = &Changes{table: t}
	}
	return tail
}

// Check is a wal.Visit that only checks that the records fit their tables.
func (t *Tail) Check(event uint64, records []wal.Record) error {
	for i := range records {
		if err := t.check(&records[i]); err != nil {
			return fmt.Errorf("%w: event %d of the log in %s: %w", errs.ErrCorrupt, event, t.dir, err)
		}
	}
	return nil
}

func (t *Tail) check(r *wal.Record) error {
	switch c := t.tables[r.Table]; {
	case r.Table >= t.manifest.NextTable:
		return fmt.Errorf("no table has ID %d", r.Table)
	case c == nil || r.Op == wal.Counter: // an ID that is given and not in use is a dropped table's
	case r.Link > format.MaxLink:
		return named(c.table, fmt.Errorf("link %d is out of range", r.Link))
	case r.Op == wal.Set:
		return named(c.table, c.table.Plan.Validate(r.Row))
	}
	return nil
}

// Visit is a wal.Visit that checks the records and keeps them.
func (t *Tail) Visit(event uint64, records []wal.Record) error {
	if err := t.Check(event, records); err != nil {
		return err
	}
	for i := range records {
		if c := t.tables[records[i].Table]; c != nil {
			c.add(&records[i])
		}
	}
	return nil
}

// Of returns the changes to the table with an ID, or nil if it has none or the tail is nil.
func (t *Tail) Of(id uint32) *Changes {
	if t == nil {
		return nil
	}
	if c := t.tables[id]; c != nil && (len(c.list) > 0 || c.auto > c.table.Auto) {
		return c
	}
	return nil
}

// Changes is one table's part of a tail. A nil pointer stands for none.
type Changes struct {
	table  *format.Table
	list   changeList
	auto   uint64
	settle sync.Once
}

type change struct {
	row     string
	order   int
	link    uint32
	removed bool
}

// changeList has, once final, one change for a link, in ascending order.
type changeList []change

func (c *Changes) add(r *wal.Record) {
	c.auto = max(c.auto, r.Auto)
	if r.Op == wal.Counter {
		return
	}
	if r.Op == wal.Set && c.table.Schema.Auto {
		c.auto = max(c.auto, c.table.Plan.AutoValue(r.Row))
	}
	if len(c.list) == cap(c.list) {
		c.list = slices.Grow(c.list, len(c.list)) // append alone would copy a long list five times over
	}
	c.list = append(c.list, change{r.Row, len(c.list), r.Link, r.Op == wal.Remove})
}

// Auto returns the least that the table's auto counter can be after the changes.
func (c *Changes) Auto() uint64 {
	if c == nil {
		return 0
	}
	return c.auto
}

// Len returns the number of links that changed. No record may be added afterwards.
func (c *Changes) Len() int { return len(c.final()) }

func (c *Changes) final() changeList {
	if c == nil {
		return nil
	}
	c.settle.Do(func() {
		slices.SortFunc(c.list, func(a, b change) int {
			if a.link != b.link {
				return cmp.Compare(a.link, b.link)
			}
			return b.order - a.order // the newest first, which is the one that CompactFunc keeps
		})
		c.list = slices.CompactFunc(c.list, func(a, b change) bool { return a.link == b.link })
	})
	return c.list
}

// takeBelow cuts the changes below a link off the front.
func (l *changeList) takeBelow(link uint32) changeList {
	all := *l
	if !all.startsBelow(link) {
		return nil
	}
	n := sort.Search(len(all), func(i int) bool { return all[i].link >= link })
	*l = all[n:]
	return all[:n]
}

func (l changeList) startsBelow(link uint32) bool { return len(l) > 0 && l[0].link < link }

// overlay visits what is left of stored rows after changes, and notes in d, unless that is nil, what
// they do to the indexes. Every stored row that has a change must be among rows.
func overlay(rows []format.Row, changes changeList, d *differ, visit func(link uint32, row string) error) error {
	for len(rows) > 0 || len(changes) > 0 {
		if len(rows) > 0 && !changes.startsBelow(rows[0].Link+1) {
			if err := visit(rows[0].Link, rows[0].Data); err != nil {
				return err
			}
			rows = rows[1:]
			continue
		}
		var old *format.Row
		c := &changes[0]
		if changes = changes[1:]; len(rows) > 0 && rows[0].Link == c.link {
			old, rows = &rows[0], rows[1:]
		}
		if d != nil {
			if err := d.note(old, c); err != nil {
				return err
			}
		}
		if !c.removed {
			if err := visit(c.link, c.row); err != nil {
				return err
			}
		}
	}
	return nil
}
