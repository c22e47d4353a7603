package table

import (
	"fmt"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// A Conflict is a unique key that two rows have. It wraps a *errs.DuplicateError.
type Conflict struct {
	Duplicate errs.DuplicateError
	Links     [2]uint32
}

func (c *Conflict) Error() string {
	return fmt.Sprintf("%v, in the rows at links %d and %d", &c.Duplicate, c.Links[0], c.Links[1])
}

func (c *Conflict) Unwrap() error { return &c.Duplicate }

// An IndexBuilder makes an index from rows, in memory. It checks uniqueness on any backend.
type IndexBuilder struct {
	table   *format.Table
	index   int
	entries schema.Entries
	tree    Tree  // nil for a B-tree
	keys    delta // for a B-tree
}

// NewIndexBuilder starts one of t's indexes afresh.
func NewIndexBuilder(t *format.Table, index int) *IndexBuilder {
	b := &IndexBuilder{table: t, index: index}
	if x := t.Plan.Indexes[index]; x.Backend != schema.BTree {
		b.tree = newTree(x)
	}
	return b
}

// Add indexes a well-formed row, and does not keep it. Links may come in any order.
func (b *IndexBuilder) Add(link uint32, row string) error {
	if err := b.table.Plan.Indexes[b.index].Entries(&b.entries, row); err != nil {
		return err
	}
	for i := range b.entries.Len() {
		key := b.entries.At(i)
		if b.tree == nil {
			b.keys.added.add(key, link)
		} else if held, existed := b.tree.Insert(key, link); existed {
			return b.conflict(key, held, link)
		}
	}
	return nil
}

func (b *IndexBuilder) conflict(key string, first, second uint32) error {
	x := b.table.Plan.Indexes[b.index]
	return &Conflict{errs.DuplicateError{Table: b.table.Schema.Name, Index: x.Name, Key: x.Format(key)}, [2]uint32{first, second}}
}

// run returns a B-tree's entries, and nothing for a tree.
func (b *IndexBuilder) run() ([]entry, error) {
	run := b.keys.sorted()
	for i := 1; i < len(run); i++ {
		if run[i-1].key == run[i].key {
			return nil, b.conflict(run[i].key, run[i-1].link, run[i].link)
		}
	}
	return run, nil
}

// Finish writes the index, if it is checkpointed, and puts it in the builder's table, which must
// not be in a published manifest. Both Add and Finish can give a *Conflict.
func (b *IndexBuilder) Finish(w Writer) error {
	var files []format.File
	run, err := b.run()
	switch t := b.table; {
	case err != nil || !t.Schema.Indexes[b.index].Persist:
	case b.tree == nil:
		files, err = w.writeRun(t.IndexHeader(b.index), nil, 0, run)
	default:
		files, err = w.writeTree(t, b.index, b.tree)
	}
	b.table.Indexes[b.index] = format.Index{Files: files}
	return err
}

// BuildIndex builds one of t's indexes from its stored rows, as an IndexBuilder does.
func (w Writer) BuildIndex(t *format.Table, index int) error {
	b := NewIndexBuilder(t, index)
	if err := w.Scan(t, nil, b.Add); err != nil {
		return err
	}
	return b.Finish(w)
}
