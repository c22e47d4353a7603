package persist

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal/borrow"
)

// A Loader receives a table's final state, with the log's tail applied. Borrowed strings are good
// only during the call.
//
// A Loader of this module may also be a table.Loader. Its method Index then gets each checkpointed index
// whole, whatever its backend, in place of Congee, Arctic and Sorted.
type Loader interface {
	// Begin comes first. Every link is below links.
	Begin(links uint32, auto uint64)
	// Row is called once for each row, which is borrowed, and concurrently for different links.
	Row(link uint32, row string)
	// Congee hands over a checkpointed index, concurrently with Row and with other indexes.
	Congee(index int, t *congee.Tree)
	// Arctic is Congee for the other tree.
	Arctic(index int, t *arctic.Tree)
	// Sorted is Congee for any other backend, an entry at a time in ascending order. The key is borrowed.
	Sorted(index int, key string, link uint32)
}

func adapt(l Loader) table.Loader {
	if whole, ok := l.(table.Loader); ok {
		return whole
	}
	return byBackend{l}
}

// byBackend hands each index to the Loader's method for its backend.
type byBackend struct{ Loader }

func (byBackend) Loaded([]uint32) {}

func (l byBackend) Index(number int, entries index.Map) {
	switch entries := entries.(type) {
	case *congee.Tree:
		l.Congee(number, entries)
	case *arctic.Tree:
		l.Arctic(number, entries)
	case index.Ordered:
		var all artfork.Batch
		entries.Scan(artfork.Range{}, entries.Len(), &all)
		for i, link := range all.Links {
			l.Sorted(number, borrow.String(all.Key(i)), link)
		}
	}
}
