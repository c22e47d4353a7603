package node

import "github.com/worktable/worktable/artfork/internal/arena"

// Go has no prefetch instruction, but it keeps an atomic load whose result is unused, and the
// processor overlaps the cache misses of loads that do not depend on each other.

// Prefetch loads what the children in the given slots point to.
func (n Node) Prefetch(bindings []Binding, nodes, spills *arena.Arena) {
	for _, binding := range bindings {
		n.Edge(binding.Slot()).prefetch(nodes, spills)
	}
}

func (e Edge) prefetch(nodes, spills *arena.Arena) {
	if e.IsNode() {
		nodes.At(e.Addr()).Word(0).Load()
	}
	if e.Spilled() {
		spills.At(e.Spill()).Word(0).Load()
	}
}

// Descend moves a walk for each of edges down from the root, all one level at a time and for at most
// so many levels, and loads what they come to.
func Descend(edges []Edge, root Edge, levels int, nodes, spills *arena.Arena, child func(i int, e Edge) Edge) {
	for i := range edges {
		edges[i] = root
	}
	for moved := true; moved && levels > 0; levels-- {
		moved = false
		for i, e := range edges {
			if edges[i] = 0; e.IsNode() {
				edges[i], moved = child(i, e), true
			}
		}
		for _, e := range edges {
			e.prefetch(nodes, spills)
		}
	}
}

// Prefetch loads what the children still to come point to. It leaves large nodes alone, since a scan
// often wants few of their children.
func (c *Cursor) Prefetch(nodes, spills *arena.Arena) {
	if c.node.Listed() {
		c.node.Prefetch(c.sorted[:c.left], nodes, spills)
	}
}
