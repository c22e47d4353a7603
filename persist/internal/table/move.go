package table

import (
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
)

// Move empties segments one after another: it checks their live pages and copies them, undecoded, to
// the active segment. With seal, or if that segment is a victim, they go to a new one. After each victim
// it asks enough, with the number emptied so far, whether to stop there. It returns t without those,
// and ticks once for each byte copied.
func (w Writer) Move(t *format.Table, victims []format.Segment, seal bool, enough func(emptied int) bool) (next *format.Table, emptied int, err error) {
	next = t.Clone()
	in, out := w.NewPageReader(), w.NewPageWriter(next)
	defer in.Close()
	defer out.Abandon()
	out.sealed = seal || slices.Contains(victims, t.Segments[len(t.Segments)-1])

	pages := map[uint64][]format.Page{}
	for _, v := range victims {
		pages[v.Number] = nil
	}
	err = w.EachPage(t, func(p format.Page) error {
		if list, isVictim := pages[p.Segment]; isVictim {
			pages[p.Segment] = append(list, p)
		}
		return nil
	})
	for err == nil && emptied < len(victims) && (emptied == 0 || !enough(emptied)) {
		err = w.copyPages(pages[victims[emptied].Number], in, out)
		emptied++
	}
	next.Rows, next.Links = t.Rows, t.Links // the pages that stay were not counted
	if err == nil {
		err = out.Finish()
	}
	return next, emptied, named(t, err)
}

func (w Writer) copyPages(pages []format.Page, in *format.PageReader, out *PageWriter) error {
	defer in.Close() // no other page is in that segment
	for _, p := range pages {
		stored, err := in.Stored(p.Address)
		if err != nil {
			return err
		}
		out.gained[p.Segment] -= int64(p.Size)
		if err := out.store(p, stored); err != nil {
			return err
		}
		if err := w.Tick(int64(p.Size)); err != nil {
			return err
		}
	}
	return nil
}
