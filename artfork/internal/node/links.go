package node

import "slices"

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
