// Package epochtree is a B-tree whose items are each visible during an interval of epochs. Every node knows the
// interval that covers all below it, so a scan at one epoch leaps over what is too old or too new for it.
//
// A Tree is not safe for concurrent use.
package epochtree

import (
	"math"
	"slices"
	"sort"
)

// An Item is visible at the epochs from From up to To, which is left out. Key and To identify it.
type Item struct {
	Key      string
	From, To uint64
	Value    any // no type parameter, since every package with tables would compile the tree again
}

// A Tree is empty as the zero value.
type Tree struct {
	root slot
	len  int
}

// A slot holds an item in a leaf. In an inner node it holds a child, the interval that covers it, and a key and
// order that no item of the child is below and that all items of earlier children are.
type slot struct {
	Item
	order uint64 // among equal keys; the To of an item
	child *node
}

type node struct{ slots []slot }

const maxSlots = 32

// Len returns the number of items.
func (t *Tree) Len() int { return t.len }

// End returns the epoch from which no item is visible.
func (t *Tree) End() uint64 { return t.root.To }

// through returns how many slots are at a key and order or below.
func (n *node) through(key string, order uint64) int {
	return sort.Search(len(n.slots), func(i int) bool {
		s := &n.slots[i]
		return s.Key > key || s.Key == key && s.order > order
	})
}

func (n *node) isLeaf() bool { return len(n.slots) == 0 || n.slots[0].child == nil }

func (n *node) hasBefore(i int, key string, to uint64) bool {
	return i > 0 && n.slots[i-1].order == to && n.slots[i-1].Key == key
}

// cover works out the interval of a slot with a child. It can only have shrunk.
func (s *slot) cover() {
	from, to := uint64(math.MaxUint64), uint64(0)
	for i := 0; i < len(s.child.slots) && (from != s.From || to != s.To); i++ {
		from, to = min(from, s.child.slots[i].From), max(to, s.child.slots[i].To)
	}
	s.From, s.To = from, to
}

// Insert adds an item unless it is there, and reports whether it did.
func (t *Tree) Insert(item Item) bool {
	if t.len == 0 {
		t.root = slot{Item: Item{From: item.From}, child: new(node)}
	}
	if !t.root.insert(&item) {
		return false
	}
	t.len++
	if len(t.root.child.slots) > maxSlots {
		lower := t.root
		upper := lower.split()
		t.root.child = &node{[]slot{lower, upper}}
	}
	return true
}

func (s *slot) insert(item *Item) bool {
	n := s.child
	i := n.through(item.Key, item.To)
	switch {
	case !n.isLeaf():
		if i == 0 {
			n.slots[0].Key, n.slots[0].order = item.Key, item.To
		}
		i = max(i-1, 0)
		if !n.slots[i].insert(item) {
			return false
		}
		if len(n.slots[i].child.slots) > maxSlots {
			n.slots = slices.Insert(n.slots, i+1, n.slots[i].split())
		}
	case n.hasBefore(i, item.Key, item.To):
		return false
	default:
		n.slots = slices.Insert(n.slots, i, slot{Item: *item, order: item.To})
	}
	s.From, s.To = min(s.From, item.From), max(s.To, item.To)
	return true
}

// split moves the upper half of the child to a new one.
func (s *slot) split() (upper slot) {
	lower := s.child.slots[:len(s.child.slots)/2]
	moved := s.child.slots[len(lower):]
	upper.Key, upper.order, upper.From, upper.To = moved[0].Key, moved[0].order, s.From, s.To
	// Keys often come in order, and then the upper half fills up while the lower one never grows again.
	upper.child, s.child.slots = &node{s.child.slots[:0]}, slices.Clone(lower)
	upper.child.slots = slices.Delete(upper.child.slots[:len(lower)+len(moved)], 0, len(lower))
	s.cover()
	upper.cover()
	return upper
}

// Delete removes an item, if it is there.
func (t *Tree) Delete(key string, to uint64) {
	if t.len == 0 || !t.root.delete(key, to) {
		return
	}
	if t.len--; t.len == 0 {
		*t = Tree{}
		return
	}
	for n := t.root.child; !n.isLeaf() && len(n.slots) == 1; n = t.root.child {
		t.root.child = n.slots[0].child
	}
}

func (s *slot) delete(key string, to uint64) bool {
	n := s.child
	i := n.through(key, to)
	switch {
	case !n.isLeaf():
		i = max(i-1, 0)
		if !n.slots[i].delete(key, to) {
			return false
		}
		n.shrink(i)
	case n.hasBefore(i, key, to):
		n.slots = slices.Delete(n.slots, i-1, i)
	default:
		return false
	}
	s.cover()
	return true
}

// shrink drops child i if it is empty, or joins it with a neighbour if the two are small.
func (n *node) shrink(i int) {
	if len(n.slots[i].child.slots) == 0 {
		n.slots = slices.Delete(n.slots, i, i+1)
		return
	}
	for i = max(i, 1); i < len(n.slots); {
		lower, upper := &n.slots[i-1], &n.slots[i]
		if len(lower.child.slots)+len(upper.child.slots) > maxSlots/2 {
			return
		}
		lower.child.slots = append(lower.child.slots, upper.child.slots...)
		lower.From, lower.To = min(lower.From, upper.From), max(lower.To, upper.To)
		n.slots = slices.Delete(n.slots, i, i+1)
	}
}

// A Scan asks for the items that are visible at an epoch, with keys from Low up to High, which is left out.
type Scan struct {
	Epoch     uint64
	Low, High string // an empty High means no upper end
	Desc      bool
	Limit     int

	Visited int // is raised by the number of nodes that the scan has looked at
}

// Append adds the first items of a scan to out.
func (t *Tree) Append(out []Item, scan *Scan) []Item {
	if !t.root.isVisible(scan.Epoch) {
		return out
	}
	return t.root.child.append(out, scan, len(out)+scan.Limit)
}

func (s *slot) isVisible(epoch uint64) bool { return s.From <= epoch && epoch < s.To }

func (n *node) append(out []Item, scan *Scan, limit int) []Item {
	scan.Visited++
	// Every To is above 0, so these count the slots below a key.
	first, end := n.through(scan.Low, 0), len(n.slots)
	if scan.High != "" {
		end = n.through(scan.High, 0)
	}
	if !n.isLeaf() {
		first = max(first-1, 0)
	}
	for i := first; i < end && len(out) < limit; i++ {
		s := &n.slots[i]
		if scan.Desc {
			s = &n.slots[first+end-1-i]
		}
		switch {
		case !s.isVisible(scan.Epoch):
		case s.child != nil:
			out = s.child.append(out, scan, limit)
		default:
			out = append(out, s.Item)
		}
	}
	return out
}
