package arctic

import (
	"io"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
	"github.com/worktable/worktable/artfork/internal/topology"
)

const magic = "arctic\x01"

// Export writes the tree's exact topology. No writer may run beside it.
func (t *Tree) Export(w io.Writer) error {
	x := exporter{t, topology.NewWriter(w, magic)}
	x.edge(node.Edge(t.root.Load()))
	return x.Close()
}

// Import rebuilds the tree that Export wrote, and reads nothing past its end.
// An invalid stream gives an error that matches ErrCorrupt.
func Import(r io.Reader) (*Tree, error) {
	im := importer{Reader: topology.NewReader(r, magic), tree: New()}
	im.tree.root.Store(uint64(im.edge(artfork.MaxKey)))
	if err := im.Close(); err != nil {
		return nil, err
	}
	im.tree.entries.Add(im.entries)
	return im.tree, nil
}

type exporter struct {
	tree *Tree
	*topology.Writer
}

func (x exporter) edge(e node.Edge) {
	var buf labelBuffer
	x.Edge(e, x.tree.label(e, &buf))
	if e.IsNode() {
		x.inner(x.tree.inner(e))
	} else if !e.Empty() {
		x.Link(e.Link())
	}
}

func (x exporter) inner(n inner) {
	if x.Failed() {
		return
	}
	h := n.header()
	var buf [256]node.Binding
	bindings := n.Bindings(&buf, h.used())
	n.Prefetch(bindings, &x.tree.nodes, &x.tree.labels)
	x.KeyBytes(bindings)
	x.edge(h.end())
	for _, binding := range bindings {
		x.edge(n.Edge(binding.Slot()))
	}
}

type importer struct {
	*topology.Reader
	tree    *Tree
	entries int
}

// edge reads an edge under which keys may have room more bytes.
func (im *importer) edge(room int) node.Edge {
	typ, label := im.Edge(room)
	if typ == topology.Empty {
		return 0
	}
	e := im.tree.importLabel(label)
	if typ == topology.Leaf {
		return e.WithTarget(im.leaf())
	}
	return e.WithTarget(im.inner(node.Kind(typ-topology.FirstNode), room-len(label)))
}

func (im *importer) leaf() node.Edge {
	im.entries++
	return node.Leaf(im.Link())
}

// end reads the leaf of the key that ends at a node, if there is one.
func (im *importer) end() node.Edge {
	switch typ, _ := im.Edge(0); typ {
	case topology.Empty:
	case topology.Leaf:
		return im.leaf()
	default:
		im.Fail("a node stands where a key should end")
	}
	return 0
}

func (im *importer) inner(kind node.Kind, room int) node.Edge {
	var buf [256]byte
	keys := im.KeyBytes(&buf, &layouts[kind])
	var h header
	if !im.Absent() {
		h = h.withEnd(im.end())
	}
	if len(keys) < layouts[kind].Least {
		im.Fail("a %s has only %d slots in use", layouts[kind].Name, len(keys))
		return 0
	}
	e := node.To(kind, im.tree.nodes.AllocPrivate(kind))
	n, children := im.tree.inner(e), 0
	for slot, b := range keys {
		if leaf, label := im.Leaf(room - 1); !leaf.Empty() {
			im.entries++
			children++
			n.InitChild(slot, b, im.tree.importLabel(label)|leaf)
			continue
		}
		child := im.edge(room - 1)
		if !child.Empty() {
			children++
		} else if n.Direct() {
			im.Fail("a %s lists an empty slot", n.Name)
		}
		if im.Failed() {
			return 0
		}
		n.InitChild(slot, b, child)
	}
	if children < n.Least || children == 1 && h.end().Empty() {
		im.Fail("a %s has only %d children", n.Name, children)
	}
	if !n.Direct() {
		h += header(len(keys)) * oneUsed
	}
	*n.Private(0) |= uint64(n.counted(h, children))
	return e
}
