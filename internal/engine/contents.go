package engine

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// contents is all of a table that is addressed by link. A repack gives the table new contents and
// never writes to the old again, so a reader that holds those sees the table as it was at that instant.
type contents struct {
	// Point reads touch only this first group.
	indexes    []*tableIndex
	current    directory[version]
	committing atomic.Pointer[txTable] // set while a transaction's rows go into the directory
	commitSeq  atomic.Uint64           // moves on once while committing is set
	sequence   sequence
	table      *Table
	_          [cacheLine]byte

	newest     atomic.Pointer[snapshot] // changes with every lane held
	installing atomic.Bool              // the lanes will be held for long, and there is an early snapshot, or is about to be
	past       directory[retained]
	_          [cacheLine]byte

	links links
	_     [cacheLine]byte
	dead  []deadEntries // by index
	// dropping is held for reading by each goroutine that drops old versions, so that Stats can wait for them.
	dropping sync.RWMutex
}

func newContents(t *Table, keys []keyPlan) *contents {
	c := &contents{table: t}
	c.dead = make([]deadEntries, len(keys))
	for _, key := range keys {
		c.indexes = append(c.indexes, newTableIndex(t, key))
	}
	return c
}

// rows yields the current versions by ascending link.
func (c *contents) rows(yield func(uint32, *version) bool) {
	for link := range c.links.end() {
		if v := c.current.load(link); v != nil && !yield(link, v) {
			return
		}
	}
}

func (c *contents) takeLink(key string) (uint32, error) {
	if link, ok := c.links.reuse(); ok {
		return link, nil
	}
	link, ok := c.links.takeNew()
	if !ok {
		return 0, c.table.Errorf("%w: a table holds at most %d rows", errs.ErrTooLarge, uint32(maxLinks))
	}
	c.extendSequence(key, link)
	return link, nil
}

// freeVacantLinks is for contents that were filled in directly. The lowest links are reused first.
func (c *contents) freeVacantLinks() {
	for link := c.links.end(); link > 0; link-- {
		if c.current.load(link-1) == nil {
			c.links.give(link - 1)
		}
	}
}

// rowsPerCheck is how often a long loop looks at its context.
const rowsPerCheck = 4096

// build fills the indexes and the vacant links from rows that no one else can see yet.
func (c *contents) build(ctx context.Context) error {
	var builds errgroup.Group
	for _, x := range c.indexes {
		builds.Go(func() error {
			if err := c.buildIndex(ctx, x); err != nil {
				return err
			}
			c.buildHashTable(x)
			return nil
		})
	}
	c.freeVacantLinks()
	c.findSequence()
	return builds.Wait()
}

// buildHashTable fills the hash table beside a tree.
func (c *contents) buildHashTable(x *tableIndex) {
	if x.hashed == nil || x.entries == nil {
		return
	}
	x.hashed.Reserve(x.entries.Len())
	var s Scratch
	group := make([]uint32, 0, hashGroup)
	for link := range c.rows {
		if group = append(group, link); len(group) == hashGroup {
			c.hashRows(&s, x, group)
			group = group[:0]
		}
	}
	c.hashRows(&s, x, group)
}

// buildIndex fills an index's tree, or its hash table if it has no tree.
func (c *contents) buildIndex(ctx context.Context, x *tableIndex) error {
	var keys keyplan.Entries
	var s Scratch
	done := 0
	for link, v := range c.rows {
		if done%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		done++
		if err := x.Entries(&keys, v.row()); err != nil {
			return err
		}
		for i := range keys.Len() {
			if !x.hasRoom() {
				return c.table.indexFull(x)
			}
			if !c.addBuilt(&s, x, keys.At(i), link) {
				return c.table.duplicate(&x.keyPlan, keys.At(i))
			}
		}
	}
	return nil
}

// addBuilt adds an entry for buildIndex, unless its key has one.
func (c *contents) addBuilt(s *Scratch, x *tableIndex, key string, link uint32) (added bool) {
	if x.entries != nil {
		_, existed := x.entries.Insert(key, link)
		return !existed
	}
	hash := x.hash(key)
	// A row on a slice may be found through another of its own keys.
	if held, _ := c.holder(s, x, key, hash); held != noLink && held != link {
		return false
	}
	x.hashed.Add(hash, link)
	return true
}
