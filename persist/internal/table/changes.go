package table

import (
	"maps"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
)

// Changes is one table's part of a tail. A nil pointer stands for none.
type Changes struct {
	table   *format.Table
	start   Place             // of link 0
	buckets map[Place]*bucket // by their first places, until the list is made
	recent  *bucket
	pool    *chunkPool
	added   int
	cut     bool // the tail's window ends inside the table
	auto    uint64
	list    changeList
	settle  sync.Once
}

type change struct {
	row     string
	order   int
	link    uint32
	removed bool
}

// changeList has one change for a link, in ascending order.
type changeList []change

// count follows the auto counter. The records of history put other numbers in its place.
func (c *Changes) count(r *wal.Record) {
	if r.Op != wal.Revision && r.Op != wal.Before {
		c.auto = max(c.auto, r.Auto)
	}
}

// add copies a well-formed Set or Remove, and returns by how much the memory has grown.
func (c *Changes) add(r *wal.Record) int64 {
	if r.Op == wal.Set && c.table.Schema.Auto {
		c.auto = max(c.auto, c.table.Plan.AutoValue(r.Row))
	}
	first := r.Link &^ (bucketLinks - 1)
	if c.recent == nil || c.recent.first != first {
		c.recent = c.buckets[c.start+Place(first)]
	}
	if c.recent == nil {
		c.recent = &bucket{first: first, pool: c.pool}
		c.buckets[c.start+Place(first)] = c.recent
	}
	c.added++
	before := c.recent.size
	c.recent.add(change{r.Row, c.added, r.Link, r.Op == wal.Remove})
	return c.recent.size - before
}

// drop forgets a bucket, and returns its memory.
func (c *Changes) drop(place Place) int64 {
	size := c.buckets[place].size
	c.pool.put(c.buckets[place].chunks)
	delete(c.buckets, place)
	c.recent = nil
	return size
}

func (c *Changes) hasAny() bool { return c.added > 0 || c.auto > c.table.Auto }

// Auto returns the least that the table's auto counter can be after the changes.
func (c *Changes) Auto() uint64 {
	if c == nil {
		return 0
	}
	return c.auto
}

// Len returns the number of links that changed, less those that Apply has dealt with. No record may be
// added afterwards.
func (c *Changes) Len() int { return len(c.final()) }

// Next returns the place of the first of those links, or the table's first if there are none.
func (c *Changes) Next() Place {
	if c.Len() == 0 {
		return c.start
	}
	return c.start + Place(c.list[0].link)
}

func (c *Changes) final() changeList {
	if c == nil {
		return nil
	}
	c.settle.Do(func() {
		most := 0
		for _, b := range c.buckets {
			most += min(b.records, bucketLinks)
		}
		c.list = make(changeList, 0, most)
		for _, place := range slices.Sorted(maps.Keys(c.buckets)) {
			c.list = c.buckets[place].appendNewest(c.list)
		}
		c.buckets, c.recent = nil, nil
	})
	return c.list
}

// takeBelow cuts the changes below a link off the front.
func (l *changeList) takeBelow(link uint32) changeList {
	all := *l
	if !all.startsBelow(link) {
		return nil
	}
	n := all.countBelow(link, int(min(link-all[0].link, math.MaxInt32)))
	*l = all[n:]
	return all[:n]
}

// countBelow counts the changes below a link, up to most.
func (l changeList) countBelow(link uint32, most int) int {
	return sort.Search(min(len(l), most), func(i int) bool { return l[i].link >= link })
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
		changes = changes[1:]
		if len(rows) > 0 && rows[0].Link == c.link {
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
