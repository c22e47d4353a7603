package table

import (
	"fmt"

	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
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
	number  int
	entries keyplan.Entries
	built   index.Map // nil if the keys are only gathered, to be sorted
	keys    delta
}

// NewIndexBuilder starts one of t's indexes afresh.
func NewIndexBuilder(t *format.Table, number int) *IndexBuilder {
	b := &IndexBuilder{table: t, number: number}
	if x := t.Plan.Indexes[number]; backendOf(x).KeepsTopology() {
		b.built = newMap(x)
	}
	return b
}

// Add indexes a well-formed row, and does not keep it. Links may come in any order.
func (b *IndexBuilder) Add(link uint32, row string) error {
	x := b.table.Plan.Indexes[b.number]
	if err := x.Entries(&b.entries, row); err != nil {
		return err
	}
	for i := range b.entries.Len() {
		key := b.entries.At(i)
		if b.built == nil {
			b.keys.add(entry{key: key, link: link})
		} else if !b.built.HasRoom() {
			return tooLarge(x)
		} else if held, existed := b.built.Insert(key, link); existed {
			return b.conflict(key, held, link)
		}
	}
	return nil
}

func (b *IndexBuilder) conflict(key string, first, second uint32) error {
	x := b.table.Plan.Indexes[b.number]
	return &Conflict{errs.DuplicateError{Table: b.table.Schema.Name, Index: x.Name, Key: x.Format(key)}, [2]uint32{first, second}}
}

// scanKeys visits the keys that were gathered.
func (b *IndexBuilder) scanKeys(visit entryVisit) error {
	next := b.keys.sorted()
	for e, ok := next(); ok; {
		following, more := next()
		if more && following.key == e.key {
			return b.conflict(e.key, e.link, following.link)
		}
		if err := visit(e.key, e.link); err != nil {
			return err
		}
		e, ok = following, more
	}
	return nil
}

// Finish writes the index, if it is checkpointed, and puts it in the builder's table, which must
// not be in a published manifest. Both Add and Finish can give a *Conflict.
func (b *IndexBuilder) Finish(w Writer) (err error) {
	t := b.table
	switch tree, isTree := b.built.(index.Tree); {
	case !t.Schema.Indexes[b.number].Persist:
		t.Indexes[b.number], err = format.Index{}, b.scanKeys(func(string, uint32) error { return nil })
	case isTree:
		t.Indexes[b.number], err = w.writeTopology(t, b.number, tree.Len(), tree.Export)
	default:
		t.Indexes[b.number], err = w.writeSorted(t, b.number, b.scanKeys)
	}
	return err
}

// BuildIndex builds one of t's indexes from its stored rows, as an IndexBuilder does.
func (w Writer) BuildIndex(t *format.Table, number int) error {
	b := NewIndexBuilder(t, number)
	if err := w.Scan(t, nil, b.Add); err != nil {
		return err
	}
	return b.Finish(w)
}
