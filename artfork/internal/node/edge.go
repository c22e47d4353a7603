// Package node holds what the nodes of both trees share: the edge word, and the three ways to map
// a key byte to a slot. Locking, and what an edge's payload means, are up to each tree.
package node

import (
	"math"
	"runtime"

	"github.com/worktable/worktable/artfork/internal/arena"
)

// An Edge is the word in a slot. It leads to a node, is a leaf that holds a link, or is empty.
//
//	bit 63       leads to a node
//	bit 62       the payload is the address of a long spill: key bytes that did not fit in it
//	bits 32..61  payload; without bit 62, bit 61 says that the rest is the address of a short spill
//	bits 0..31   node: address<<2 | kind; leaf: link+1; empty: 0
type Edge uint64

const (
	nodeBit    Edge = 1 << 63
	longBit    Edge = 1 << 62
	shortBit   Edge = 1 << (32 + arena.WordAddrBits)
	targetMask Edge = 1<<32 - 1
)

// A Kind numbers a tree's four node sizes, from the smallest. It is also the node's arena class.
type Kind = int

// Kinds is the number of node kinds in a tree.
const Kinds = 4

// Leaf returns an edge that holds link.
func Leaf(link uint32) Edge { return Edge(link + 1) }

// To returns an edge that leads to a node.
func To(kind Kind, addr arena.Addr) Edge { return nodeBit | Edge(addr)<<2 | Edge(kind) }

// CheckLink panics on the one value that a leaf cannot hold.
func CheckLink(link uint32) {
	if link == math.MaxUint32 {
		panic("artfork: link 4294967295 is out of range")
	}
}

// Empty reports whether the edge leads nowhere.
func (e Edge) Empty() bool { return e&targetMask == 0 }

// IsNode reports whether the edge leads to a node.
func (e Edge) IsNode() bool { return e&nodeBit != 0 }

// Link returns a leaf's link.
func (e Edge) Link() uint32 { return uint32(e) - 1 }

// Kind returns the kind of the node that the edge leads to.
func (e Edge) Kind() Kind { return Kind(e & 3) }

// Addr returns the address of the node that the edge leads to.
func (e Edge) Addr() arena.Addr { return arena.Addr(uint32(e) >> 2) }

// Payload returns the 30 bits that are the tree's own.
func (e Edge) Payload() uint32 { return uint32(e>>32) & (1<<arena.AddrBits - 1) }

// Spilled reports whether the payload is an address.
func (e Edge) Spilled() bool { return e&(longBit|shortBit) != 0 }

// WithPayload returns an edge with the same target and an inline payload, of up to 29 bits.
func (e Edge) WithPayload(payload uint32) Edge { return e&(nodeBit|targetMask) | Edge(payload)<<32 }

// WithTarget returns an edge with the same payload that leads where other does.
func (e Edge) WithTarget(other Edge) Edge {
	return e&^(nodeBit|targetMask) | other&(nodeBit|targetMask)
}

// Pause is called between attempts at a locked node. It yields once the holder seems descheduled.
func Pause(attempt int) {
	if attempt > 64 {
		runtime.Gosched()
	}
}
