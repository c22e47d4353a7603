package congee

import (
	"io"

	"github.com/worktable/worktable/artfork/internal/node"
	"github.com/worktable/worktable/artfork/internal/topology"
)

const magic = "congee\x01"

// Export writes the tree's exact topology. No writer may run beside it.
func (t *Tree) Export(w io.Writer) error {
	x := exporter{t, topology.NewWriter(w, magic)}
	x.Number(t.width)
	x.edge(node.Edge(t.root.Load()), key{}, 0)
	return x.Close()
}

// Import rebuilds the tree that Export wrote, and reads nothing past its end.
// An invalid stream gives an error that matches ErrCorrupt.
func Import(r io.Reader) (*Tree, error) {
	in := topology.NewReader(r, magic)
	width := in.Number("the key width", MaxWidth)
	if width == 0 {
		in.Fail("the key width is 0")
		return nil, in.Close()
	}
	im := importer{Reader: in, tree: New(width)}
	im.tree.root.Store(uint64(im.edge(0)))
	if err := in.Close(); err != nil {
		return nil, err
	}
	im.tree.entries.Add(im.entries)
	return im.tree, nil
}

type exporter struct {
	tree *Tree
	*topology.Writer
}

func (x exporter) edge(e node.Edge, path key, known int) {
	var buf [MaxWidth]byte
	switch {
	case e.Empty():
		x.Edge(e, nil)
	case e.IsNode():
		n := x.tree.inner(e)
		x.Edge(e, n.prefix().appendTo(buf[:0], depthOf(e))[known:])
		x.inner(n, e)
	default:
		x.Edge(e, x.tree.leafKey(e, path, known).appendTo(buf[:0], x.tree.width)[known:])
		x.Link(e.Link())
	}
}

func (x exporter) inner(n inner, e node.Edge) {
	if x.Failed() {
		return
	}
	var buf [256]node.Binding
	bindings := n.Bindings(&buf, n.count())
	x.KeyBytes(bindings)
	if e.Kind() == node48 {
		for slot := n.firstFree(); slot != noSlot; slot = n.nextFree(slot) {
			x.Number(slot)
		}
	}
	prefix, depth := n.prefix(), depthOf(e)
	n.Prefetch(bindings, &x.tree.nodes, &x.tree.keys)
	for _, binding := range bindings {
		x.edge(n.Edge(binding.Slot()), prefix.with(depth, binding.Byte()), depth+1)
	}
}

type importer struct {
	*topology.Reader
	tree    *Tree
	path    [MaxWidth]byte
	entries int
}

// edge reads an edge that follows the first known bytes of path.
func (im *importer) edge(known int) node.Edge {
	width := im.tree.width
	typ, label := im.Edge(width - known)
	depth := known + copy(im.path[known:], label)
	switch {
	case typ == topology.Empty:
		if known > 0 {
			im.Fail("a node has an empty child")
		}
	case typ == topology.Leaf && depth == width:
		im.entries++
		return im.tree.importLeaf(keyFromBytes(&im.path), known, im.Link())
	case typ == topology.Leaf:
		im.Fail("a key has %d bytes, not %d", depth, width)
	case depth == width:
		im.Fail("a node lies past the end of its keys")
	default:
		return im.inner(node.Kind(typ-topology.FirstNode), depth)
	}
	return 0
}

func (im *importer) inner(kind node.Kind, depth int) node.Edge {
	var buf [256]byte
	layout := &layouts[kind]
	keys := im.KeyBytes(&buf, layout)
	if len(keys) < layout.Least {
		im.Fail("a %s has only %d children", layout.Name, len(keys))
		return 0
	}
	// The tree is new, so the node's memory is zeroed, and no other goroutine can see it.
	e := node.To(kind, im.tree.nodes.AllocPrivate(kind)).WithPayload(uint32(depth))
	n, prefix := im.tree.inner(e), keyFromBytes(&im.path).first(depth)
	firstFree, holes := 0, uint64(0)
	if kind == node48 {
		firstFree, holes = im.freeList(n, n.Capacity-len(keys))
	}
	*n.Private(metaWord) = uint64(len(keys))<<countShift | uint64(firstFree)<<freeShift
	*n.Private(prefixHiWord), *n.Private(prefixLoWord) = prefix.hi, prefix.lo
	slot := 0
	for _, b := range keys {
		if im.Failed() {
			return 0
		}
		for holes>>slot&1 != 0 {
			slot++
		}
		n.InitChild(slot, b, im.child(prefix, depth, b))
		slot++
	}
	return e
}

// child reads the edge under key byte b of a node.
func (im *importer) child(prefix key, depth int, b byte) node.Edge {
	known := depth + 1
	rest := im.tree.width - known
	leaf, label := im.Leaf(rest)
	switch {
	case leaf.Empty():
		im.path[depth] = b
		return im.edge(known)
	case len(label) != rest:
		im.Fail("a key has %d bytes, not %d", known+len(label), im.tree.width)
		return 0
	}
	im.entries++
	if rest == 0 {
		return leaf
	}
	suffix := keyFromBytes((*[MaxWidth]byte)(label[:MaxWidth])).first(rest)
	return im.tree.importLeaf(prefix.with(depth, b).join(known, suffix), known, leaf.Link())
}

// freeList reads and links the free slots of a node48. It returns the first, and all as a bit set.
func (im *importer) freeList(n inner, count int) (first int, holes uint64) {
	first = noSlot
	previous := noSlot
	for range count {
		slot := im.Number("a free slot", noSlot-1)
		if holes>>slot&1 != 0 {
			im.Fail("slot %d is on a free list twice", slot)
			break
		}
		holes |= 1 << slot
		*n.Private(slots48 + slot) = uint64(freeSlot(noSlot))
		if previous == noSlot {
			first = slot
		} else {
			*n.Private(slots48 + previous) = uint64(freeSlot(slot))
		}
		previous = slot
	}
	return first, holes
}
