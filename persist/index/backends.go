package index

import (
	"fmt"
	"io"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
	"github.com/worktable/worktable/persist/index/btreeindex"
	"github.com/worktable/worktable/wal/errs"
)

var backends = []Backend{
	{Name: "congee", FileCode: 1, Ordered: true, MaxWidth: congee.MaxWidth, create: newCongee, Import: importCongee, ExportSorted: congee.ExportSorted},
	{Name: "arctic", FileCode: 2, Ordered: true, create: anyWidth(arctic.New), Import: importArctic, ExportSorted: arctic.ExportSorted},
	{Name: "btree", FileCode: 3, Ordered: true, create: anyWidth(btreeindex.New)},
	{Name: "hash"},
}

// A Backend describes a kind of index.
//
// Wherever a width is asked for, it is the length that all of an index's keys have, or 0 if they vary.
type Backend struct {
	Name     string // as tags and stored descriptions spell it
	FileCode uint32 // marks its checkpoint files for good; 0 if it has none
	// Ordered says that it has maps, which are Ordered. A backend that is not leaves a unique secondary
	// index with only the hash table that the engine builds at every open.
	Ordered bool
	// MaxWidth, unless it is 0, limits the backend to keys of one width, up to so many bytes.
	MaxWidth int

	// Import rebuilds what Tree.Export wrote. An invalid stream, or one of another width, is
	// errs.ErrCorrupt. It is nil unless the backend keeps a topology.
	Import func(r io.Reader, width int) (Tree, error)
	// ExportSorted writes what Tree.Export would after inserting the entries, which ascend strictly,
	// without building the tree. It is nil unless the backend keeps a topology.
	ExportSorted func(w io.Writer, width int, entries []artfork.Packed) error

	create func(width int) Map
}

// KeepsTopology reports whether the backend's maps are Trees. Any other Ordered backend is
// checkpointed as sorted entries.
func (b Backend) KeepsTopology() bool { return b.Import != nil }

// Holds reports whether the backend takes keys of a width.
func (b Backend) Holds(width int) bool { return b.MaxWidth == 0 || 0 < width && width <= b.MaxWidth }

// HoldsKey reports whether an index's own key can have the width, or the primary key that ends the
// entries of a non-unique one. Each may take half of an entry.
func (b Backend) HoldsKey(width int) bool { return b.Holds(2 * width) }

// Lookup finds a backend by its name.
func Lookup(name string) (Backend, bool) {
	for _, b := range backends {
		if b.Name == name {
			return b, true
		}
	}
	return Backend{}, false
}

// Named is Lookup for a name that is known to be valid, such as one from a compiled plan.
func Named(name string) Backend {
	b, ok := Lookup(name)
	if !ok {
		panic(fmt.Sprintf("index: unknown backend %q", name))
	}
	return b
}

// Names lists the backends.
func Names() []string {
	names := make([]string, len(backends))
	for i, b := range backends {
		names[i] = b.Name
	}
	return names
}

// Default names the backend of an index whose tag names none. Stored descriptions record the choice, so
// a change here rebuilds the indexes of existing stores.
func Default(unique bool, width int) string {
	if unique && 0 < width && width <= 8 {
		return "congee"
	}
	return "arctic"
}

// New returns an empty index. The backend must exist, be Ordered and hold keys of the width.
func New(backend string, width int) Map { return Named(backend).create(width) }

func anyWidth[M Map](create func() M) func(int) Map {
	return func(int) Map { return create() }
}

func newCongee(width int) Map { return congee.New(width) }

func importCongee(r io.Reader, width int) (Tree, error) {
	tree, err := congee.Import(r)
	if err != nil {
		return nil, err
	}
	if tree.Width() != width {
		return nil, fmt.Errorf("%w: wrong key width %d, want %d", errs.ErrCorrupt, tree.Width(), width)
	}
	return tree, nil
}

func importArctic(r io.Reader, _ int) (Tree, error) {
	tree, err := arctic.Import(r)
	if err != nil {
		return nil, err
	}
	return tree, nil
}
