package arctic

import (
	"encoding/binary"
	"slices"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

// An edge's label is the key bytes that it passes over: a leaf's suffix, or the run before a node.
// Up to inlineBytes are in the payload, the first one lowest, under their count. A longer label is an
// immutable block: a 16-bit length, then the bytes. The block's first word is stored atomically,
// because Hint reads the length without a guard.
const (
	inlineBytes = 3
	lengthBytes = 2
	exactSizes  = 8 // classes up to this many units have no slack
)

// labelSizes are the arena classes of labels. Past the exact ones, each is a quarter larger.
var labelSizes = func() []int {
	sizes := []int{1}
	for last := 1; last*arena.Unit < lengthBytes+artfork.MaxKey; {
		last += max(1, last/4)
		sizes = append(sizes, last)
	}
	return sizes
}()

func labelClass(length int) int {
	units := (lengthBytes + length + arena.Unit - 1) / arena.Unit
	if units <= exactSizes {
		return units - 1
	}
	class, _ := slices.BinarySearch(labelSizes, units)
	return class
}

// labelled returns an edge with the target of e and a new copy of label.
func labelled[S string | []byte](t *Tree, e node.Edge, label S) node.Edge {
	if len(label) <= inlineBytes {
		payload := uint32(len(label)) << (8 * inlineBytes)
		for i := range len(label) {
			payload |= uint32(label[i]) << (8 * i)
		}
		return e.WithPayload(payload)
	}
	addr := t.labels.Alloc(labelClass(len(label)))
	block := t.labels.At(addr)
	var head [8]byte
	binary.LittleEndian.PutUint16(head[:], uint16(len(label)))
	inHead := copy(head[lengthBytes:], label)
	block.Word(0).Store(binary.NativeEndian.Uint64(head[:]))
	copy(block.Bytes(lengthBytes + len(label))[lengthBytes+inHead:], label[inHead:])
	return e.WithSpill(addr)
}

// importLabel is labelled for a tree that no other goroutine has seen. The edge has no target yet.
func (t *Tree) importLabel(label []byte) node.Edge {
	if len(label) <= inlineBytes {
		return labelled(t, 0, label)
	}
	addr := t.labels.AllocPrivate(labelClass(len(label)))
	block := t.labels.At(addr).Bytes(lengthBytes + len(label))
	binary.LittleEndian.PutUint16(block, uint16(len(label)))
	copy(block[lengthBytes:], label)
	return node.Edge(0).WithSpill(addr)
}

// labelLen needs no guard, though without one the result may be another label's.
func (t *Tree) labelLen(e node.Edge) int {
	if !e.Spilled() {
		return int(e.Payload() >> (8 * inlineBytes))
	}
	return spilledLen(t.labels.At(e.Spill()))
}

func spilledLen(block arena.Block) int {
	var head [8]byte
	binary.NativeEndian.PutUint64(head[:], block.Word(0).Load())
	return int(binary.LittleEndian.Uint16(head[:]))
}

// A labelBuffer gives an inline label a place in memory.
type labelBuffer [inlineBytes + 1]byte

// label returns an edge's label, which is good while buf is unchanged and the caller's guard lasts.
func (t *Tree) label(e node.Edge, buf *labelBuffer) []byte {
	if !e.Spilled() {
		binary.LittleEndian.PutUint32(buf[:], e.Payload())
		return buf[:buf[inlineBytes]]
	}
	block := t.labels.At(e.Spill())
	return block.Bytes(lengthBytes + spilledLen(block))[lengthBytes:]
}

// retireLabel gives up the label of an edge that is not in the tree.
func (t *Tree) retireLabel(e node.Edge) {
	if e.Spilled() {
		t.labels.Retire(labelClass(t.labelLen(e)), e.Spill())
	}
}
