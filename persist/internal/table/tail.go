package table

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A Place is a link of one of a manifest's tables. Places are in the order of the tables, then of links.
type Place uint64

// End is above every place.
const End Place = math.MaxUint64

// A Tail gathers what the log has to say about each table of a manifest.
type Tail struct {
	dir      string
	manifest *format.Manifest
	tables   map[uint32]*Changes
	recent   *Changes // the next record is likely this table's too

	from, end    Place // the window of places that are gathered
	budget, size int64 // bytes of memory
	pool         *chunkPool
}

// NewTail returns an empty tail that gathers everything. The directory's path is for errors.
func NewTail(dir string, m *format.Manifest) *Tail { return NewWindow(dir, m, 0, math.MaxInt64) }

// NewWindow returns an empty tail that gathers changes from a place on, as far as about budget bytes
// of memory go. The log has to be read again for those from End on.
func NewWindow(dir string, m *format.Manifest, from Place, budget int64) *Tail {
	return newWindow(dir, m, from, budget, new(chunkPool))
}

// Next returns an empty window that starts where t ends. It takes over the memory of t's changes.
func (t *Tail) Next(m *format.Manifest) *Tail {
	t.pool.putAll()
	return newWindow(t.dir, m, t.end, t.budget, t.pool)
}

func newWindow(dir string, m *format.Manifest, from Place, budget int64, pool *chunkPool) *Tail {
	tail := &Tail{dir: dir, manifest: m, pool: pool, tables: map[uint32]*Changes{}, from: from, end: End, budget: budget}
	for i, t := range m.Tables {
		tail.tables[t.ID] = &Changes{table: t, start: Place(i) << 32, pool: pool, buckets: map[Place]*bucket{}}
	}
	return tail
}

// End returns the first place that the window leaves out, which is End if it has all that is left.
func (t *Tail) End() Place { return t.end }

// Check is a wal.Visit that only checks that the records fit their tables.
func (t *Tail) Check(event uint64, records []wal.Record) error { return t.visit(event, records, false) }

// Visit is a wal.Visit that checks the records and copies them.
func (t *Tail) Visit(event uint64, records []wal.Record) error { return t.visit(event, records, true) }

func (t *Tail) visit(event uint64, records []wal.Record, keep bool) error {
	for i := range records {
		if t.skips(&records[i]) {
			continue
		}
		if err := t.take(&records[i], keep); err != nil {
			return fmt.Errorf("%w: event %d of the log in %s: %w", errs.ErrCorrupt, event, t.dir, err)
		}
		if t.size > t.budget {
			t.narrow()
		}
	}
	return nil
}

// skips is a quick way to tell most of the records that lie outside the window.
func (t *Tail) skips(r *wal.Record) bool {
	c := t.recent
	return c != nil && c.table.ID == r.Table && r.Auto == 0 && r.Link <= format.MaxLink && !t.covers(c.start+Place(r.Link))
}

func (t *Tail) covers(place Place) bool { return t.from <= place && place < t.end }

func (t *Tail) take(r *wal.Record, keep bool) error {
	if t.recent == nil || t.recent.table.ID != r.Table {
		t.recent = t.tables[r.Table]
	}
	c := t.recent
	switch {
	case r.Table >= t.manifest.NextTable:
		return fmt.Errorf("no table has ID %d", r.Table)
	case c == nil: // an ID that is given and not in use is a dropped table's
		return nil
	case keep:
		c.count(r)
	}
	switch {
	case r.Op != wal.Set && r.Op != wal.Remove:
		return nil
	case r.Link > format.MaxLink:
		return named(c.table, fmt.Errorf("link %d is out of range", r.Link))
	case !t.covers(c.start + Place(r.Link)):
		return nil
	case r.Op == wal.Set:
		if err := c.table.Plan.Validate(r.Row); err != nil {
			return named(c.table, err)
		}
	}
	if keep {
		t.size += c.add(r)
	}
	return nil
}

// narrow gives up the highest buckets until a part of the budget is free again. Of the last bucket, which
// is large only if its rows are, it gives up the highest links.
func (t *Tail) narrow() {
	owners := map[Place]*Changes{}
	for _, c := range t.tables {
		for place := range c.buckets {
			owners[place] = c
		}
	}
	places := slices.Sorted(maps.Keys(owners))
	for ; len(places) > 1 && t.size > t.budget-t.budget/8; places = places[:len(places)-1] {
		t.end = places[len(places)-1]
		t.size -= owners[t.end].drop(t.end)
	}
	if keep := max(t.budget-t.budget/8, minSqueezeBytes); t.size > keep {
		c := owners[places[0]]
		b := c.buckets[places[0]]
		if end, dropped := b.cut(keep); dropped {
			t.end = c.start + Place(end)
		}
		t.size = b.size
	}
	t.budget = max(t.budget, t.size+t.size/8)
}

// Of returns the changes to the table with an ID, or nil if it has none in the window or the tail is nil.
func (t *Tail) Of(id uint32) *Changes {
	if t == nil {
		return nil
	}
	c := t.tables[id]
	if c == nil || !c.hasAny() || c.start >= t.end || c.start+format.MaxLink < t.from {
		return nil
	}
	if t.end <= c.start+format.MaxLink {
		c.cut = true
	}
	return c
}
