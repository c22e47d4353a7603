package arctic

import (
	"encoding/binary"

	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

// An edge's label is the key bytes that it passes over: a leaf's suffix, or the run before a node.
// Up to inlineBytes are in the payload, the first one lowest, under their count. A longer label is an
// immutable block: its length, then the bytes. The block's first word is stored atomically, because
// Step reads the length without a guard.
const (
	inlineBytes = 3
	twoBytes    = 0x80 // from here on a length takes two bytes, big-endian, with this bit set in the first
)

// blockSize returns the bytes that a label of a length takes in its block.
func blockSize(length int) int {
	if length < twoBytes {
		return 1 + length
	}
	return 2 + length
}

// putLength writes a label's length at the start of its block, and returns the rest.
func putLength(block []byte, length int) []byte {
	if length < twoBytes {
		block[0] = byte(length)
		return block[1:]
	}
	binary.BigEndian.PutUint16(block, twoBytes<<8|uint16(length))
	return block[2:]
}

func spilledLen(block arena.Block) int {
	var head [8]byte
	binary.NativeEndian.PutUint64(head[:], block.Word(0).Load())
	if head[0] < twoBytes {
		return int(head[0])
	}
	return int(head[0]-twoBytes)<<8 | int(head[1])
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
	size := blockSize(len(label))
	spilled, block := t.labels.New(size)
	var head [8]byte
	inHead := copy(putLength(head[:], len(label)), label)
	block.Word(0).Store(binary.NativeEndian.Uint64(head[:]))
	if size > len(head) {
		copy(block.Bytes(size)[len(head):], label[inHead:])
	}
	return spilled.WithTarget(e)
}

// importLabel is labelled for a tree that no other goroutine has seen. The edge has no target yet.
func (t *Tree) importLabel(label []byte) node.Edge {
	if len(label) == 0 {
		return 0
	}
	if len(label) <= inlineBytes {
		return labelled(t, 0, label)
	}
	size := blockSize(len(label))
	spilled, block := t.labels.NewPrivate(size)
	copy(putLength(block.Bytes(size), len(label)), label)
	return spilled
}

// labelLen needs no guard, though without one the result may be another label's.
func (t *Tree) labelLen(e node.Edge) int {
	if !e.Spilled() {
		return int(e.Payload() >> (8 * inlineBytes))
	}
	return spilledLen(t.labels.At(e))
}

// A labelBuffer gives an inline label a place in memory.
type labelBuffer [inlineBytes + 1]byte

// label returns an edge's label, which is good while buf is unchanged and the caller's guard lasts.
func (t *Tree) label(e node.Edge, buf *labelBuffer) []byte {
	if !e.Spilled() {
		binary.LittleEndian.PutUint32(buf[:], e.Payload())
		return buf[:buf[inlineBytes]]
	}
	block := t.labels.At(e)
	length := spilledLen(block)
	size := blockSize(length)
	return block.Bytes(size)[size-length:]
}

// matchLabel returns how many bytes of an edge's label key starts with, and whether that is all of them.
func (t *Tree) matchLabel(e node.Edge, key string) (shared int, whole bool) {
	var buf labelBuffer
	label := t.label(e, &buf)
	shared = commonPrefix(label, key)
	return shared, shared == len(label)
}

func commonPrefix(label []byte, key string) int {
	n := min(len(label), len(key))
	if string(label[:n]) == key[:n] {
		return n
	}
	i := 0
	for label[i] == key[i] {
		i++
	}
	return i
}

// retireLabel gives up the label of an edge that is not in the tree.
func (t *Tree) retireLabel(e node.Edge) {
	if e.Spilled() {
		t.labels.Retire(e, blockSize(t.labelLen(e)))
	}
}
