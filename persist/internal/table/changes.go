package table

import (
	"cmp"
	"fmt"
	"math/bits"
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
	case c == nil || r.Op == wal.Counter || r.Op == wal.Revision: // an ID that is given and not in use is a dropped table's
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
	if c := t.tables[id]; c != nil && (c.added > 0 || c.auto > c.table.Auto) {
		return c
	}
	return nil
}

const (
	chunkChanges  = 1 << 14
	bucketChanges = 256
	maxBucketBits = 14
)

// Changes is one table's part of a tail. A nil pointer stands for none.
type Changes struct {
	table *format.Table
	// Records are gathered in chunks, and never copied in bulk. The runtime cannot interrupt such a
	// copy, so a garbage collection that meets one holds up writers until it ends.
	chunks   []changeList
	added    int
	greatest uint32     // link
	list     changeList // once final
	auto     uint64
	settle   sync.Once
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
	if r.Op == wal.Revision || r.Op == wal.Before {
		return
	}
	c.auto = max(c.auto, r.Auto)
	if r.Op == wal.Counter {
		return
	}
	if r.Op == wal.Set && c.table.Schema.Auto {
		c.auto = max(c.auto, c.table.Plan.AutoValue(r.Row))
	}
	if c.added%chunkChanges == 0 {
		c.chunks = append(c.chunks, make(changeList, 0, min(c.added, chunkChanges)))
	}
	last := &c.chunks[len(c.chunks)-1]
	*last = append(*last, change{r.Row, c.added, r.Link, r.Op == wal.Remove})
	c.added, c.greatest = c.added+1, max(c.greatest, r.Link)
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
		all, ends := c.spread()
		c.list, c.chunks = all[:0], nil
		start := 0
		for _, end := range ends {
			c.list, start = append(c.list, newest(all[start:end])...), end
		}
	})
	return c.list
}

// spread joins the chunks in buckets of neighbouring links, short enough to sort in the cache, and
// returns where each ends.
func (c *Changes) spread() (all changeList, ends []int) {
	shift := max(0, bits.Len32(c.greatest)-min(bits.Len(uint(c.added/bucketChanges)), maxBucketBits))
	next := make([]int, uint64(c.greatest)>>shift+2)
	for _, chunk := range c.chunks {
		for i := range chunk {
			next[chunk[i].link>>shift+1]++
		}
	}
	for i := 1; i < len(next); i++ {
		next[i] += next[i-1]
	}
	all = make(changeList, c.added)
	for _, chunk := range c.chunks {
		for _, one := range chunk {
			all[next[one.link>>shift]] = one
			next[one.link>>shift]++
		}
	}
	return all, next[:len(next)-1]
}

// newest sorts changes by link, in place, and keeps the last of each.
func newest(changes changeList) changeList {
	slices.SortFunc(changes, func(a, b change) int {
		if a.link != b.link {
			return cmp.Compare(a.link, b.link)
		}
		return b.order - a.order // CompactFunc keeps the first
	})
	return slices.CompactFunc(changes, func(a, b change) bool { return a.link == b.link })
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
