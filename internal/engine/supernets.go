package engine

import (
	"sort"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/borrow"
)

// supernetsOfEach is the Parts of Containing after In. Each value has the same number of ranges.
type supernetsOfEach []keyplan.Supernets

func (e supernetsOfEach) Len() int {
	if len(e) == 0 {
		return 0
	}
	return len(e) * e[0].Len()
}

func (e supernetsOfEach) At(i int) keyplan.Bounds { return e[i/e[0].Len()].At(i % e[0].Len()) }

func (e supernetsOfEach) Find(key string) (i int, inside bool) {
	value := sort.Search(len(e), func(value int) bool {
		before, _ := e[value].Find(key)
		return before < e[value].Len()
	})
	if value == len(e) {
		return e.Len(), false
	}
	i, inside = e[value].Find(key)
	return value*e[0].Len() + i, inside
}

// leapParts passes over the parts that have no entry. It is for the prefixes that may hold an address:
// there are many, and few have a row.
func (c *Cursor) leapParts() {
	supernets, isMatch := c.span.Parts.(*keyplan.Supernets)
	entries, hasPrefixes := c.index.entries.(*prefixEntries)
	if isMatch && hasPrefixes {
		// Between parts, the cursor has no use for its last key.
		c.nextPart = supernets.Leap(c.nextPart, entries.lengths, &c.last, func(high string) (string, bool) {
			return c.seek(artfork.Range{High: high, Desc: true})
		})
	}
}

// prefixEntries are those of an index on a netip.Prefix. Every way in notes the prefix's length, so no
// write path has to know of that, and other indexes pay nothing.
type prefixEntries struct {
	index.Ordered
	lengths *keyplan.PrefixLengths
}

// notePrefixes wraps the entries of an ordered index on a prefix. Nothing else may be using them yet.
func (x *tableIndex) notePrefixes() {
	lengths := x.NewPrefixLengths()
	if lengths == nil || x.ordered == nil {
		return
	}
	x.entries = &prefixEntries{x.ordered, lengths}
	var batch artfork.Batch
	for rest, more := (artfork.Range{}), true; more; {
		batch.Reset()
		x.ordered.Scan(rest, maxBatch, &batch)
		for i := range batch.Links {
			lengths.Note(borrow.String(batch.Key(i)))
		}
		more = len(batch.Links) == maxBatch
		if more {
			rest.Low = justAfter(string(batch.Key(maxBatch - 1)))
		}
	}
}

func (p *prefixEntries) Insert(key string, link uint32) (held uint32, existed bool) {
	p.lengths.Note(key)
	return p.Ordered.Insert(key, link)
}

func (p *prefixEntries) Set(key string, link uint32) (old uint32, existed bool) {
	p.lengths.Note(key)
	return p.Ordered.Set(key, link)
}

// Append is called only if the backend is an index.Appender.
func (p *prefixEntries) Append(key string, link uint32) {
	p.lengths.Note(key)
	p.Ordered.(index.Appender).Append(key, link)
}
