// Package index is the one place that knows which index backends there are and what each can do.
//
// A backend maps keys, which are byte strings, to links, the stable numbers of rows. To add one, write
// a package whose type is a Map, or an Ordered if it can scan, and add a line to backends.
package index

import (
	"io"

	"github.com/worktable/worktable/artfork"
)

// A Map is what every backend can do. Its methods are safe beside each other, and none keeps a key.
type Map interface {
	Get(key string) (link uint32, ok bool)
	// Insert adds key unless it is there, in which case it returns the link that the key has.
	Insert(key string, link uint32) (held uint32, existed bool)
	// Set adds key or replaces its link.
	Set(key string, link uint32) (old uint32, existed bool)
	Delete(key string) (old uint32, ok bool)
	Len() int
	// Stats costs the same at any size.
	Stats() artfork.Stats
	// HasRoom reports whether a key may be added. Ask before each one: it takes a few instructions and
	// writes nothing. Deleting needs no room.
	HasRoom() bool
}

// An Ordered is a Map that gives its entries in key order. A scan never misses an entry that is
// present throughout the call.
type Ordered interface {
	Map
	// Scan appends the first limit entries of r to out.
	Scan(r artfork.Range, limit int, out *artfork.Batch)
}

// A Stepper shows the way to a key, for its caller to prefetch.
type Stepper interface {
	Step(w *artfork.Walk, fetch []uintptr) (_ []uintptr, more bool)
}

// A Tree is an Ordered that is checkpointed as its exact topology.
type Tree interface {
	Ordered
	Stepper
	// Export writes the topology. No writer may run beside it.
	Export(w io.Writer) error
}

// An Appender takes keys in ascending order faster than Insert does.
type Appender interface {
	// Append adds a key that is above all the others.
	Append(key string, link uint32)
}
