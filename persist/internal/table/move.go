package table

import (
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
)

// Move returns t without the victims, whose live pages it checks and copies, undecoded, to the
// active segment. With seal, or if that segment is a victim, they go to a new one. It streams the
// directory, so its memory does not grow with the table. It ticks once for each byte copied.
func (w Writer) Move(t *format.Table, victims []uint64, seal bool) (*format.Table, error) {
	next := t.Clone()
	in, out := w.NewPageReader(), w.NewPageWriter(next)
	defer in.Close()
	defer out.Abandon()
	out.sealed = seal || slices.Contains(victims, t.Segments[len(t.Segments)-1].Number)

	err := w.EachPage(t, func(p format.Page) error {
		if !slices.Contains(victims, p.Segment) {
			return out.keep(p)
		}
		stored, err := in.Stored(p.Address)
		if err == nil {
			err = out.store(p, stored)
		}
		if err != nil {
			return err
		}
		return w.Tick(int64(p.Size))
	})
	if err == nil {
		err = out.Finish()
	}
	return next, named(t, err)
}
