package node

import (
	"math/bits"
	"slices"

	"github.com/worktable/worktable/artfork/internal/arena"
)

// A Collector gathers the links of a scan that builds no keys.
type Collector struct {
	Links []uint32
	Limit int
}

// Add takes one link, and reports whether there is room for more.
func (c *Collector) Add(link uint32) bool {
	c.Links = append(c.Links, link)
	return len(c.Links) < c.Limit
}

// Left returns how many links are still wanted.
func (c *Collector) Left() int { return c.Limit - len(c.Links) }

// Leaves takes the links of a node's children in the given order. It stops at an edge to a node, or
// after the leaf that reaches the limit, and returns that edge and its position. The edge is empty
// if the children ran out first.
func (c *Collector) Leaves(n Node, order []Binding) (int, Edge) {
	count, slots := len(c.Links), n.From(n.Slots)
	if cap(c.Links)-count < len(order) {
		c.Links = slices.Grow(c.Links, len(order))
	}
	links, limit := c.Links[:cap(c.Links)], c.Limit
	for i, binding := range order {
		e := Edge(slots.Word(binding.Slot()).Load())
		if e.IsNode() {
			c.Links = c.Links[:count]
			return i, e
		}
		// An empty slot is written and not counted, which is cheaper than a branch that is hard to predict.
		links[count] = e.Link()
		count += int((uint64(uint32(e)) + uint64(targetMask)) >> 32)
		if count == limit {
			c.Links = c.Links[:count]
			return i, e
		}
	}
	c.Links = c.Links[:count]
	return 0, 0
}

// IndexedLeaves takes the links of an indexed node's children from first to last, ascending, straight from its
// index. It leaves to visit each edge to a node, and any leaf that may reach the limit, and reports whether visit
// has always said to go on. Beside a writer the links may be wrong.
func (c *Collector) IndexedLeaves(n Node, first, last byte, visit func(b byte, e Edge) bool) bool {
	var index [64]byte
	for base := int(first) &^ 63; base <= int(last); base += 64 {
		for bound := n.readIndex(&index, base, first, last); bound != 0; bound &= bound - 1 {
			if bound = c.takeBound(n.From(n.Slots-1), &index, bound); bound == 0 {
				break
			}
			if i := bits.TrailingZeros64(bound); !visit(byte(base+i), n.Edge(int(index[i&63])-1)) {
				return false
			}
		}
	}
	return true
}

// takeBound takes leaves as far as there is room for them below the limit, and returns the key bytes that are left.
// The slots are numbered from 1, as in the index.
func (c *Collector) takeBound(slots arena.Block, index *[64]byte, bound uint64) uint64 {
	links, count := c.Links[:min(cap(c.Links), c.Limit-1)], len(c.Links)
	for ; bound != 0 && uint(count) < uint(len(links)); bound &= bound - 1 {
		e := Edge(slots.Word(int(index[bits.TrailingZeros64(bound)&63])).Load())
		if e.IsNode() {
			break
		}
		links[count] = e.Link()
		count++
	}
	c.Links = c.Links[:count]
	return bound
}
