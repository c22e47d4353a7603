package engine

import "math/rand/v2"

// An interval is a range of keys, and a node of a tree of such ranges, which may overlap. The tree is a
// treap: ordered by low, and a heap by a random priority. An empty tree is nil.
type interval struct {
	low, high string // high is left out, and is never empty; see pastEveryKey

	since    uint64    // for a gap
	interest *interest // for a listener

	left, right *interval
	reach       string // the greatest high at or below this node
	tie         uint64 // orders equal lows
	priority    uint32
}

func (n *interval) before(other *interval) bool {
	return n.low < other.low || n.low == other.low && n.tie < other.tie
}

func (n *interval) withReach() *interval {
	n.reach = n.high
	if n.left != nil {
		n.reach = max(n.reach, n.left.reach)
	}
	if n.right != nil {
		n.reach = max(n.reach, n.right.reach)
	}
	return n
}

// with returns the tree with one more interval.
func (n *interval) with(added *interval) *interval {
	added.left, added.right, added.tie, added.priority = nil, nil, rand.Uint64(), rand.Uint32()
	left, right := n.split(added)
	return join(join(left, added.withReach()), right)
}

// split parts the tree into what comes before at, and the rest.
func (n *interval) split(at *interval) (left, right *interval) {
	switch {
	case n == nil:
		return nil, nil
	case n.before(at):
		n.right, right = n.right.split(at)
		return n.withReach(), right
	}
	left, n.left = n.left.split(at)
	return left, n.withReach()
}

// join makes one tree of two, of which all of the first comes before the second.
func join(left, right *interval) *interval {
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	case left.priority > right.priority:
		left.right = join(left.right, right)
		return left.withReach()
	}
	right.left = join(left, right.left)
	return right.withReach()
}

// without returns the tree less one of its intervals.
func (n *interval) without(gone *interval) *interval {
	switch {
	case n == gone:
		return join(n.left, n.right)
	case n.before(gone):
		n.right = n.right.without(gone)
	default:
		n.left = n.left.without(gone)
	}
	return n.withReach()
}

// containing calls visit with each interval that has the key.
func (n *interval) containing(key string, visit func(*interval)) {
	for n != nil && key < n.reach {
		if key < n.low {
			n = n.left
			continue
		}
		n.left.containing(key, visit)
		if key < n.high {
			visit(n)
		}
		n = n.right
	}
}

// lastFrom returns the last interval that starts below key, or at it if orAt. It may be nil.
func (n *interval) lastFrom(key string, orAt bool) (last *interval) {
	for n != nil {
		if n.low < key || orAt && n.low == key {
			last, n = n, n.right
		} else {
			n = n.left
		}
	}
	return last
}
