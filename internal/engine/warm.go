package engine

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/prefetch"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/borrow"
)

// A write to a large table misses the cache at most levels of each tree that it changes. This file has those
// misses overlap, by going down several paths side by side before any entry is changed. That is only a hint.

const (
	mostWalks  = 8
	mostLevels = 12 // writers beside a walk could keep it going round
)

// A walk is the way to one key of one tree.
type walk struct {
	artfork.Walk
	tree index.Stepper
}

// warmMoves prepares the planned moves, and the entry of a primary key unless that is "".
func (c *contents) warmMoves(s *Scratch, primaryKey string) {
	if len(s.moves) == 0 || c.links.end() < cachedRows {
		return
	}
	walks := s.walks[:0]
	add := func(x *tableIndex, key string) {
		if x.hashed != nil {
			x.hashed.Prefetch(x.hash(key))
		}
		if tree, ok := x.entries.(index.Stepper); ok && len(walks) < mostWalks {
			walks = append(walks, walk{artfork.Walk{Key: key}, tree})
		}
	}
	if primaryKey != "" {
		add(c.indexes[0], primaryKey)
	}
	for i := range s.moves {
		m := &s.moves[i]
		for _, keys := range [...]*keyplan.Entries{&m.before, &m.after} {
			if keys.Len() == 1 { // of a slice's many keys, most stay
				add(c.indexes[m.index], keys.At(0))
			}
		}
	}
	for level, left := 0, len(walks); left > 1 && level < mostLevels; level++ {
		for i := range walks {
			if w := &walks[i]; w.tree != nil {
				if !w.tree.Step(&w.Walk) {
					w.tree, left = nil, left-1
				}
				prefetch.Objects(w.Next[:])
			}
		}
	}
	clear(walks)
}

// cachedRows is a size of table up to which its trees are in the processor's caches anyway.
const cachedRows = 20_000

// warm prepares the trees for the insertion of up to artfork.WarmKeys rows.
func (c *contents) warm(s *Scratch, rows []*version) {
	if c.links.end() < cachedRows {
		return
	}
	for _, x := range c.indexes {
		tree, ok := x.entries.(index.Warmer)
		if !ok || x.Multi || x.number == 0 && c.table.plan.Table.Auto {
			continue
		}
		x.keysOf(&s.batch, &s.probe, rows)
		if x.hashed != nil {
			for i := range s.batch.Links {
				x.hashed.Prefetch(x.hash(borrow.String(s.batch.Key(i))))
			}
		}
		tree.Warm(&s.batch)
	}
}

// warmRows prepares the look-up of some rows by their primary keys.
func (c *contents) warmRows(s *Scratch, rows []string) {
	if c.links.end() < cachedRows {
		return
	}
	for _, row := range rows {
		prefetch.Text(row)
	}
	primary := c.indexes[0]
	for _, row := range rows {
		key, _ := s.primaryKey(c.table, row)
		primary.hashed.Prefetch(primary.hash(key))
	}
}

// keysOf puts the keys of the rows in out, leaving out those that are invalid.
func (x *keyPlan) keysOf(out *artfork.Batch, buffer *keyBuffer, rows []*version) {
	out.Reset()
	for _, v := range rows {
		if key, ok, _ := x.onlyKey(buffer, v.row()); ok {
			out.Add(key, 0)
		}
	}
}
