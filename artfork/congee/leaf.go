package congee

import "github.com/worktable/worktable/artfork/internal/node"

// A leaf is an edge that holds a link. The path to it gives the first `known` bytes of its key. If
// at most inlineBytes remain they are its payload, the first one lowest. Otherwise the payload
// points to a block that holds the whole key.
const inlineBytes = 3

// spillSize returns the bytes in a leaf's block: one word or two.
func (t *Tree) spillSize() int { return (t.width + 7) &^ 7 }

func (t *Tree) newLeaf(k key, known int, link uint32) node.Edge {
	if t.width-known > inlineBytes {
		spilled, block := t.keys.New(t.spillSize())
		block.Word(0).Store(k.hi)
		if t.width > 8 {
			block.Word(1).Store(k.lo)
		}
		return spilled.WithTarget(node.Leaf(link))
	}
	var rest uint32
	for i := t.width - 1; i >= known; i-- {
		rest = rest<<8 | uint32(k.at(i))
	}
	return node.Leaf(link).WithPayload(rest)
}

// importLeaf is newLeaf for a tree that no other goroutine has seen.
func (t *Tree) importLeaf(k key, known int, link uint32) node.Edge {
	if t.width-known <= inlineBytes {
		return t.newLeaf(k, known, link)
	}
	spilled, block := t.keys.NewPrivate(t.spillSize())
	*block.Private(0) = k.hi
	if t.width > 8 {
		*block.Private(1) = k.lo
	}
	return spilled.WithTarget(node.Leaf(link))
}

// leafKey returns a leaf's key, given its first known bytes followed by zeros.
func (t *Tree) leafKey(leaf node.Edge, path key, known int) key {
	if leaf.Spilled() {
		block := t.keys.At(leaf)
		if t.width <= 8 {
			return key{hi: block.Word(0).Load()}
		}
		return key{block.Word(0).Load(), block.Word(1).Load()}
	}
	for rest := leaf.Payload(); rest != 0; rest >>= 8 {
		path = path.with(known, byte(rest))
		known++
	}
	return path
}

// moveLeaf returns the form that a leaf with key k takes at another depth.
// The node that held it must be locked.
func (t *Tree) moveLeaf(leaf node.Edge, k key, known int) node.Edge {
	if leaf.Spilled() && t.width-known > inlineBytes {
		return leaf
	}
	t.freeLeaf(leaf)
	return t.newLeaf(k, known, leaf.Link())
}

// freeLeaf gives up a leaf's block. Readers notice by the version of the node that held the leaf.
func (t *Tree) freeLeaf(leaf node.Edge) {
	if leaf.Spilled() {
		t.keys.Free(leaf, t.spillSize())
	}
}
