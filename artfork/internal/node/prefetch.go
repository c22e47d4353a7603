package node

import "github.com/worktable/worktable/artfork/internal/arena"

// Go has no prefetch instruction, but it keeps an atomic load whose result is unused, and the
// processor overlaps the cache misses of loads that do not depend on each other.

// Prefetch loads what the children in the given slots point to.
func (n Node) Prefetch(bindings []Binding, nodes *arena.Arena, spills *Spills) {
	for _, binding := range bindings {
		n.Edge(binding.Slot()).prefetch(nodes, spills)
	}
}

func (e Edge) prefetch(nodes *arena.Arena, spills *Spills) {
	if e.IsNode() {
		nodes.At(e.Addr()).Word(0).Load()
	}
	if e.Spilled() {
		spills.At(e).Word(0).Load()
	}
}

// likelyEntries guesses low at how many entries lie under a node of each kind.
var likelyEntries = [Kinds]int{2, 10, 16, 64}

// A Reach guesses at how many nodes a tree has on one level.
type Reach int

// Uncached is the reach from which those nodes are too many to stay in the cache.
const Uncached Reach = 64

// Below returns the reach of the next level, under a node of a kind.
func (r Reach) Below(kind Kind) Reach { return r * Reach(likelyEntries[kind]) }

// LookAhead loads the nodes among the children in order, as far as they are likely to give the links
// that are wanted. It returns how many of the children it did not come to.
func (n Node) LookAhead(order []Binding, wanted int, nodes *arena.Arena, layouts *Layouts) int {
	const lineWords = 8
	slots := n.From(n.Slots)
	for i, binding := range order {
		if wanted <= 0 {
			return len(order) - i
		}
		e := Edge(slots.Word(binding.Slot()).Load())
		if !e.IsNode() {
			wanted--
			continue
		}
		wanted -= likelyEntries[e.Kind()]
		child, layout := nodes.At(e.Addr()), &layouts[e.Kind()]
		// Slots fill from the first, and the processor fetches the rest of a long run by itself.
		last := layout.Slots + min(layout.Capacity, 24) - 1
		for word := 0; word < last; word += lineWords {
			child.Word(word).Load()
		}
		child.Word(last).Load()
	}
	return 0
}

// PrefetchAhead is Prefetch for a scan that wants so many more entries. It returns how many of the
// children it did not come to.
func (n Node) PrefetchAhead(order []Binding, wanted int, nodes *arena.Arena, spills *Spills, layouts *Layouts) int {
	if !nodes.Large() {
		return 0
	}
	cold := n.LookAhead(order, wanted, nodes, layouts)
	n.Prefetch(order[:len(order)-cold], nodes, spills)
	return cold
}
