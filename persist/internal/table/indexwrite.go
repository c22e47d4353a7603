package table

import (
	"cmp"
	"io"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
)

// MaxChangeFiles is how many files of changes an index has before some are joined.
const MaxChangeFiles = 12

// RebaseIsDue reports whether an index is stale, or has more than one change for every share entries
// of its base. A partial table's index has to wait, since its rows may share a key.
func RebaseIsDue(t *format.Table, number int, share int64) bool {
	base, changes := t.Indexes[number].Entries()
	return !t.Partial && (t.Indexes[number].Stale || changes*share > base)
}

// Rebase returns t with a new base for one index, which takes in all its changes. Loading it gives
// the same topology as before. It holds that one tree in memory, and ticks once for each entry, or for a
// stale index once for each row.
func (w Writer) Rebase(t *format.Table, number int) (next *format.Table, err error) {
	next = t.Clone()
	if t.Indexes[number].Stale {
		return next, named(t, w.BuildIndex(next, number))
	}
	if next.Indexes[number], err = w.rebase(w.index(t, number), nil); err != nil {
		return nil, named(t, err)
	}
	return next, w.Tick(entriesOf(t, number))
}

// RebaseUnits returns the ticks of a Rebase.
func RebaseUnits(t *format.Table, number int) int64 {
	if t.Indexes[number].Stale {
		return t.Rows
	}
	return entriesOf(t, number)
}

func (w Writer) rebase(x storedIndex, newest *delta) (format.Index, error) {
	if !x.backend.KeepsTopology() {
		return w.writeSorted(x.table, x.number, func(visit entryVisit) error { return x.scan(newest, x.distinct(visit)) })
	}
	tree, err := x.importBase()
	if err == nil {
		err = x.update(tree, newest)
	}
	if err != nil {
		return format.Index{}, err
	}
	return w.writeTopology(x.table, x.number, tree.Len(), tree.Export)
}

// writeTopology writes a base of so many entries with export.
func (w Writer) writeTopology(t *format.Table, number, entries int, export func(io.Writer) error) (format.Index, error) {
	if entries == 0 {
		return format.Index{}, nil
	}
	out, err := w.CreateStream(w.newFile(), t.IndexHeader(number))
	if err != nil {
		return format.Index{}, err
	}
	defer out.Abandon()
	if err := export(ticking{tick: w.Tick, out: out}); err != nil {
		return format.Index{}, err
	}
	file, err := out.Finish(int64(entries))
	return format.Index{Files: []format.File{file}}, err
}

// writeSorted writes a base of the entries that scan visits.
func (w Writer) writeSorted(t *format.Table, number int, scan func(entryVisit) error) (format.Index, error) {
	out := w.NewRunWriter(w.newFile, t.IndexHeader(number))
	defer out.Abandon()
	if err := scan(out.Add); err != nil {
		return format.Index{}, err
	}
	files, err := out.Finish()
	return format.Index{Files: files}, err
}

// appendChanges returns an index with a delta in a new file of changes, which takes in some of the
// others if there are too many.
func (w Writer) appendChanges(x storedIndex, d *delta) (format.Index, error) {
	kept, joined := splitChanges(x.Changes)
	h := x.table.ChangesHeader(x.number)
	in, out := w.newMerger(h, joined, d), w.NewRunWriter(w.newFile, h)
	defer in.close()
	defer out.Abandon()
	var err error
	for err == nil && in.next() {
		for _, link := range in.removed {
			err = cmp.Or(err, out.AddChange(in.key, link, true))
		}
		for _, link := range in.added {
			err = cmp.Or(err, out.AddChange(in.key, link, false))
		}
	}
	if err := cmp.Or(err, in.err); err != nil {
		return format.Index{}, err
	}
	files, err := out.Finish()
	return format.Index{Files: x.Files, Changes: slices.Concat(kept, files)}, err
}

// splitChanges picks the files to join, if there are too many: the shortest two, and each next one that
// is no longer than all of those. So an entry is rewritten only as its file doubles, or nearly.
func splitChanges(files []format.File) (kept, joined []format.File) {
	if len(files) < MaxChangeFiles {
		return files, nil
	}
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b format.File) int { return cmp.Compare(a.Entries, b.Entries) })
	n, entries := 2, files[0].Entries+files[1].Entries
	for ; n < len(files) && files[n].Entries <= entries; n++ {
		entries += files[n].Entries
	}
	return files[n:], files[:n]
}
