package node

import "github.com/worktable/worktable/artfork/internal/arena"

// Go has no prefetch instruction, but it keeps an atomic load whose result is unused, and the
// processor overlaps the cache misses of loads that do not depend on each other.

// Prefetch loads what the children in the given slots point to.
func (n Node) Prefetch(bindings []Binding, nodes, spills *arena.Arena) {
	for _, binding := range bindings {
		e := n.Edge(binding.Slot())
		if e.IsNode() {
			nodes.At(e.Addr()).Word(0).Load()
		}
		if e.Spilled() {
			spills.At(e.Spill()).Word(0).Load()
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
