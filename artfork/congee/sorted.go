package congee

import (
	"io"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
	"github.com/worktable/worktable/artfork/internal/topology"
)

// ExportSorted writes what Export would after inserting the entries in order, without building the
// tree. Their keys must have the given width and ascend strictly.
func ExportSorted(w io.Writer, width int, entries []artfork.Packed) error {
	out := topology.Sorted{Writer: topology.NewWriter(w, magic), Width: width, Layouts: &layouts}
	out.AfterKeys = func(kind node.Kind, children int) {
		for slot := children; kind == node48 && slot < noSlot; slot++ {
			out.Number(slot) // the free list
		}
	}
	out.Number(width)
	out.Write(entries, 0)
	return out.Close()
}
