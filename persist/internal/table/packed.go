package table

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/schema"
)

// A Builder makes an index from rows, by the rules of an IndexBuilder.
type Builder interface {
	Add(link uint32, row string) error
	Finish(w Writer) error
}

// NewBuilder returns the fastest builder for one of t's indexes, whose rows t has counted.
func NewBuilder(t *format.Table, index int) Builder {
	if x := t.Plan.Indexes[index]; x.Backend == schema.BTree || x.Width == 0 || x.Width > artfork.MaxPacked {
		return NewIndexBuilder(t, index)
	}
	return &packedBuilder{IndexBuilder: IndexBuilder{table: t, index: index}}
}

// A packedBuilder sorts short keys of one width and writes their topology, with no tree in between.
type packedBuilder struct {
	IndexBuilder
	packed []artfork.Packed
}

func (b *packedBuilder) Add(link uint32, row string) error {
	if err := b.table.Plan.Indexes[b.index].Entries(&b.entries, row); err != nil {
		return err
	}
	// The manifest's count is trusted only as far as rows have borne it out.
	if n := int64(len(b.packed)); n == int64(cap(b.packed)) && n < b.table.Rows {
		b.packed = append(make([]artfork.Packed, 0, min(b.table.Rows, max(16*n, 1<<16))), b.packed...)
	}
	for i := range b.entries.Len() {
		entry := artfork.Packed{Link: link}
		copy(entry.Key[:], b.entries.At(i))
		b.packed = append(b.packed, entry)
	}
	return nil
}

func (b *packedBuilder) Finish(w Writer) error {
	t, x := b.table, b.table.Plan.Indexes[b.index]
	artfork.SortPacked(b.packed)
	for i := 1; i < len(b.packed); i++ {
		if first, second := &b.packed[i-1], &b.packed[i]; first.Key == second.Key {
			return b.conflict(string(first.Key[:x.Width]), first.Link, second.Link)
		}
	}
	if t.Indexes[b.index] = (format.Index{}); !x.Persist || len(b.packed) == 0 {
		return nil
	}
	out, err := w.CreateStream(w.newFile(), t.IndexHeader(b.index))
	if err != nil {
		return err
	}
	defer out.Abandon()
	export := arctic.ExportSorted
	if x.Backend == schema.Congee {
		export = congee.ExportSorted
	}
	if err := export(ticking{tick: w.Tick, out: out}, x.Width, b.packed); err != nil {
		return err
	}
	file, err := out.Finish(int64(len(b.packed)))
	t.Indexes[b.index].Files = []format.File{file}
	return err
}
