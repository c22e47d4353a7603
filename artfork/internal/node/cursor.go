package node

// A Cursor walks the children of a node in key order.
type Cursor struct {
	node     Node
	at, left int // position, among the key bytes or in sorted, and how many positions remain
	step     int
	sorted   [maxListed]Binding
}

// Open starts a walk over the children whose key bytes lie from first to last, both included.
func (c *Cursor) Open(n Node, used int, first, last byte, desc bool) {
	c.node, c.at, c.left, c.step = n, int(first), int(last)-int(first)+1, 1
	if n.Listed() {
		c.at, c.left = 0, 0
		for slot := range used {
			b := n.KeyByte(slot)
			if b < first || b > last {
				continue
			}
			binding, i := Bound(b, slot), c.left
			for ; i > 0 && c.sorted[i-1] > binding; i-- {
				c.sorted[i] = c.sorted[i-1]
			}
			c.sorted[i] = binding
			c.left++
		}
	}
	if desc {
		c.at, c.step = c.at+c.left-1, -1
	}
}

// Next returns the next child and its key byte. The edge is empty when there is none.
func (c *Cursor) Next() (byte, Edge) {
	n := c.node
	for c.left > 0 {
		b, slot := byte(c.at), c.at
		switch {
		case n.Direct():
		case n.Listed():
			b, slot = c.sorted[c.at].Byte(), c.sorted[c.at].Slot()
		default:
			slot = int(n.KeyByte(c.at)) - 1
		}
		c.at += c.step
		c.left--
		if slot >= 0 {
			if e := n.Edge(slot); !e.Empty() {
				return b, e
			}
		}
	}
	return 0, 0
}
