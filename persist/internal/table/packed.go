package table

import (
	"io"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/internal/format"
)

// A Builder makes an index from rows, by the rules of an IndexBuilder.
type Builder interface {
	Add(link uint32, row string) error
	Finish(w Writer) error
}

// NewBuilder returns the fastest builder for one of t's indexes, whose rows t has counted.
func NewBuilder(t *format.Table, number int) Builder {
	if x := t.Plan.Indexes[number]; !backendOf(x).KeepsTopology() || x.Width == 0 || x.Width > artfork.MaxPacked {
		return NewIndexBuilder(t, number)
	}
	return &packedBuilder{IndexBuilder: IndexBuilder{table: t, number: number}}
}

// A packedBuilder sorts short keys of one width and writes their topology, with no tree in between.
type packedBuilder struct {
	IndexBuilder
	packed []artfork.Packed
}

func (b *packedBuilder) Add(link uint32, row string) error {
	if err := b.table.Plan.Indexes[b.number].Entries(&b.entries, row); err != nil {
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

func (b *packedBuilder) Finish(w Writer) (err error) {
	t, x := b.table, b.table.Plan.Indexes[b.number]
	artfork.SortPacked(b.packed)
	for i := 1; i < len(b.packed); i++ {
		if first, second := &b.packed[i-1], &b.packed[i]; first.Key == second.Key {
			return b.conflict(string(first.Key[:x.Width]), first.Link, second.Link)
		}
	}
	if !x.Persist {
		t.Indexes[b.number] = format.Index{}
		return nil
	}
	t.Indexes[b.number], err = w.writeTopology(t, b.number, len(b.packed), func(out io.Writer) error {
		return backendOf(x).ExportSorted(out, x.Width, b.packed)
	})
	return err
}
