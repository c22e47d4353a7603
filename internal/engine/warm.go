package engine

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/prefetch"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/wal/borrow"
)

// A write to a large table misses the cache at most levels of each tree that it changes. This file has those
// misses overlap, by going down several paths side by side before their entries are changed. That is only a hint.
// A delete spreads its walks over its commit.

const (
	// cachedRows is a size of table up to which its trees are in the processor's caches anyway.
	cachedRows = 20_000
	// warmKeys is how many paths are taken at once: enough to keep memory busy, and few enough that their nodes
	// are still in the cache when they are used.
	warmKeys   = 32
	mostLevels = 12 // writers beside a walk could keep it going round
)

// A walk is the way to one key of one tree.
type walk struct {
	artfork.Walk
	tree index.Stepper // nil once it has ended
}

// addWalk lists a key's bucket and its path.
func (s *Scratch) addWalk(x *tableIndex, key hashedKey) {
	if x.hashed != nil {
		s.fetch = append(s.fetch, x.hashed.Address(key.hash))
	}
	if x.stepper != nil {
		s.walks = append(s.walks, walk{artfork.Walk{Key: key.key}, x.stepper})
	}
}

// stepWalks takes the listed walks to their next misses, and reports whether any goes on. The caller can do other
// work until the next step.
func (s *Scratch) stepWalks() (more bool) {
	fetch := s.fetch
	for i := range s.walks {
		if w := &s.walks[i]; w.tree != nil {
			var goesOn bool
			if fetch, goesOn = w.tree.Step(&w.Walk, fetch); !goesOn {
				w.tree = nil
			}
			more = more || goesOn
		}
	}
	if len(fetch) > 0 {
		prefetch.Addresses(fetch)
		s.fetch = fetch[:0]
	}
	return more
}

// takeWalks takes them to their ends.
func (s *Scratch) takeWalks() {
	for level := 0; level < mostLevels && s.stepWalks(); level++ {
	}
	s.dropWalks()
}

func (s *Scratch) dropWalks() {
	clear(s.walks)
	s.walks = s.walks[:0]
}

// addWalksOfMoves lists the keys of the planned moves.
func (c *contents) addWalksOfMoves(s *Scratch) {
	for i := range s.moves {
		m := &s.moves[i]
		if len(s.walks)+len(m.lost)+len(m.gained) > warmKeys {
			continue
		}
		for _, key := range m.lost {
			s.addWalk(c.indexes[m.index], key)
		}
		for _, key := range m.gained {
			s.addWalk(c.indexes[m.index], key)
		}
	}
}

// warmDeleted fetches the row that a delete is about to look for. That takes three misses, one after another, and
// the walk to its primary key goes along.
func (c *contents) warmDeleted(s *Scratch, key hashedKey) {
	primary := c.indexes[0]
	s.addWalk(primary, key)
	s.stepWalks()
	link := primary.hashed.First(key.hash)
	s.fetch = append(s.fetch, prefetch.AddressOf(c.current.find(link)))
	s.stepWalks()
	if row := prefetch.AddressOf(c.current.load(link)); row != 0 {
		s.fetch = append(s.fetch, row, row+cacheLine)
	}
	s.stepWalks()
}

func (c *contents) isLarge() bool { return c.links.end() >= cachedRows }

// warm prepares the trees for the insertion of up to warmKeys rows.
func (c *contents) warm(s *Scratch, rows []*version) {
	if !c.isLarge() {
		return
	}
	for _, x := range c.indexes {
		if x.Multi || x.number == 0 && c.table.plan.Table.Auto {
			continue
		}
		x.keysOf(&s.batch, &s.probe, rows)
		for i := range s.batch.Links {
			s.addWalk(x, x.withHash(borrow.String(s.batch.Key(i))))
		}
		s.takeWalks()
	}
}

// warmRows prepares the look-up of some rows by their primary keys.
func (c *contents) warmRows(s *Scratch, rows []string) {
	if !c.isLarge() {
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
