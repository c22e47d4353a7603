package table

import (
	"fmt"
	"hash/maphash"
	"io"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// CheckFiles checks every byte of a table's files against its checksum, and decodes no page or
// index. It ticks once for each byte.
func (r Reader) CheckFiles(t *format.Table) error {
	return r.CheckOtherFiles(t, func(string, int64) bool { return false })
}

// Known reports whether a file of some size needs no check.
type Known func(name string, size int64) bool

// CheckOtherFiles is CheckFiles for the files that are not known.
func (r Reader) CheckOtherFiles(t *format.Table, known Known) error {
	return named(t, r.checkFiles(t, known))
}

func (r Reader) checkFiles(t *format.Table, known Known) error {
	pages := r.NewPageReader()
	defer pages.Close()
	for _, s := range t.Segments {
		if known(format.SegmentFile.Name(s.Number), s.Size) {
			continue
		}
		if err := pages.Walk(s, func(at format.Address, _ []byte) error { return r.Tick(int64(at.Size)) }); err != nil {
			return err
		}
	}
	for i, x := range t.Indexes {
		if err := r.checkStreams(x.Files, t.IndexHeader(i), known); err != nil {
			return err
		}
		if err := r.checkStreams(x.Changes, t.ChangesHeader(i), known); err != nil {
			return err
		}
	}
	isKnown := func(f format.File) bool { return f.Size == 0 || known(format.DirectoryFile.Name(f.Number), f.Size) }
	if t.Directory.Size > 0 && isKnown(t.Directory.File) && isKnown(t.Directory.Patch) {
		return nil
	}
	if err := r.EachPage(t, func(format.Page) error { return nil }); err != nil {
		return err
	}
	return r.Tick(t.Directory.Size + t.Directory.Patch.Size)
}

func (r Reader) checkStreams(files []format.File, h format.Header, known Known) error {
	for _, f := range files {
		if known(format.IndexFile.Name(f.Number), f.Size) {
			continue
		}
		if err := r.checkStream(f, h); err != nil {
			return err
		}
	}
	return nil
}

func (r Reader) checkStream(f format.File, h format.Header) error {
	in, err := r.OpenStream(f, h)
	if err != nil {
		return err
	}
	defer in.Close()
	if _, err := io.Copy(io.Discard, ticking{tick: r.Tick, in: in}); err != nil {
		return err
	}
	return r.Tick(f.Size)
}

// A digest stands for a set of index entries, whatever their order. Its seed is random, so two
// different sets agree with a chance of 1 in 2^64.
type digest struct {
	count int64
	sum   uint64
}

func (d *digest) add(seed maphash.Seed, key string, link uint32) {
	d.count++
	d.sum += maphash.Comparable(seed, entry{key: key, link: link})
}

// CheckIndexes decodes every row, and checks that each checkpointed index has exactly their entries.
// It holds one tree at a time, and ticks as a Load does.
func (r Reader) CheckIndexes(t *format.Table) error { return named(t, r.checkIndexes(t)) }

func (r Reader) checkIndexes(t *format.Table) error {
	var checked []int
	for i, x := range t.Plan.Indexes {
		if x.Persist && !t.Indexes[i].Stale {
			checked = append(checked, i)
		}
	}
	var entries keyplan.Entries
	seed, want := maphash.MakeSeed(), make([]digest, len(t.Indexes))
	err := r.Scan(t, nil, func(link uint32, row string) error {
		for _, i := range checked {
			if err := t.Plan.Indexes[i].Entries(&entries, row); err != nil {
				return fmt.Errorf("%w: the row at link %d: %w", errs.ErrCorrupt, link, err)
			}
			for k := range entries.Len() {
				want[i].add(seed, entries.At(k), link)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, i := range checked {
		var got digest
		err := r.scanIndex(t, i, func(key string, link uint32) error {
			got.add(seed, key, link)
			return nil
		})
		if err != nil {
			return err
		}
		if got != want[i] {
			return r.index(t, i).damage("has %d entries that are not the %d of the rows", got.count, want[i].count)
		}
		if err := r.Tick(entriesOf(t, i)); err != nil {
			return err
		}
	}
	return nil
}

// scanIndex visits the entries that an index has for the stored rows.
func (r Reader) scanIndex(t *format.Table, number int, visit entryVisit) error {
	x := r.index(t, number)
	if !t.Partial {
		visit = x.distinct(visit)
	}
	return x.scan(nil, visit)
}
