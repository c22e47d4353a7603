// Package interval keeps ranges of keys, which may overlap, and finds those that contain a key.
package interval

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"sync/atomic"
)

// A Node is a range, and the root of a tree of ranges. The tree is a treap: ordered by Low, and a heap by
// a random priority. An empty tree is nil.
type Node struct {
	Low, High string // High is left out
	Value     any    // no type parameter, since every package with tables would compile the tree again

	left, right *Node
	// reach is the node with the greatest High at or below this one, or nil if all of those are retired.
	reach    atomic.Pointer[Node]
	retired  atomic.Bool
	tie      uint64 // orders equal lows
	priority uint32
}

func (n *Node) before(other *Node) bool {
	return cmp.Or(strings.Compare(n.Low, other.Low), cmp.Compare(n.tie, other.tie)) < 0
}

// updateReach may run beside itself. Nodes are never put back in service, so a result that is out of date
// reaches too far, which does no harm.
func (n *Node) updateReach() *Node {
	var reach *Node
	if !n.retired.Load() {
		reach = n
	}
	for _, child := range [...]*Node{n.left, n.right} {
		if child == nil {
			continue
		}
		if below := child.reach.Load(); below != nil && (reach == nil || below.High > reach.High) {
			reach = below
		}
	}
	n.reach.Store(reach)
	return n
}

// With returns the tree with one more range.
func (n *Node) With(added *Node) *Node {
	added.tie, added.priority = rand.Uint64(), rand.Uint32()
	left, right := n.split(added)
	return join(join(left, added.updateReach()), right)
}

// split parts the tree into what comes before at, and the rest.
func (n *Node) split(at *Node) (left, right *Node) {
	switch {
	case n == nil:
		return nil, nil
	case n.before(at):
		n.right, right = n.right.split(at)
		return n.updateReach(), right
	}
	left, n.left = n.left.split(at)
	return left, n.updateReach()
}

// join makes one tree of two, of which all of the first comes before the second.
func join(left, right *Node) *Node {
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	case left.priority > right.priority:
		left.right = join(left.right, right)
		return left.updateReach()
	}
	right.left = join(left, right.left)
	return right.updateReach()
}

// Without returns the tree less one of its nodes, which must not be added again.
func (n *Node) Without(gone *Node) *Node {
	switch {
	case n == gone:
		return join(n.left, n.right)
	case n.before(gone):
		n.right = n.right.Without(gone)
	default:
		n.left = n.left.Without(gone)
	}
	return n.updateReach()
}

// Containing calls visit with the value of each range that has the key. If visit returns true the range is
// retired: it stays in the tree, but costs later searches nothing. Searches may run at the same time.
func (n *Node) Containing(key string, visit func(any) (retire bool)) { n.search(key, visit) }

// search reports whether it has retired any range.
func (n *Node) search(key string, visit func(any) bool) (changed bool) {
	if n == nil {
		return false
	}
	if reach := n.reach.Load(); reach == nil || key >= reach.High {
		return false
	}
	changed = n.left.search(key, visit)
	if key >= n.Low {
		if key < n.High && !n.retired.Load() && visit(n.Value) {
			n.retired.Store(true)
			changed = true
		}
		changed = n.right.search(key, visit) || changed
	}
	if changed {
		n.updateReach()
	}
	return changed
}

// LastFrom returns the last range that starts below key, or at it if orAt. It may be nil.
func (n *Node) LastFrom(key string, orAt bool) (last *Node) {
	for n != nil {
		if n.Low < key || orAt && n.Low == key {
			last, n = n, n.right
		} else {
			n = n.left
		}
	}
	return last
}
