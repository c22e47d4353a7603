package table

import (
	"cmp"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/vfs"
)

// Losses is what salvaging one table found. Keys are primary keys, formatted for people.
type Losses struct {
	Damage      []error
	Lost        int64    // exact if LostKeys has as many, and otherwise what the checkpoint is short of
	LostKeys    []string // known if the primary index checks out
	SuspectKeys []string // rows that were copied from a page that may have been dead
	Displaced   []string // rows left out because a newer one has one of their unique keys
}

// A linkSet is a bitmap.
type linkSet []uint64

func (s *linkSet) add(link uint32) {
	for int(link/64) >= len(*s) {
		*s = append(*s, 0)
	}
	(*s)[link/64] |= 1 << (link % 64)
}

func (s *linkSet) has(link uint32) bool {
	return int(link/64) < len(*s) && (*s)[link/64]>>(link%64)&1 == 1
}

// A foundPage is a page that is, or may be, live.
type foundPage struct {
	format.Page
	unproven bool // it may hold deleted rows
	shadowed bool // and a newer version of them may have been lost
}

type salvage struct {
	Reader
	Losses
	table   *format.Table
	changes changeList
	pages   []foundPage // in order of link
	found   linkSet     // the rows in pages
	omitted linkSet
	suspect linkSet
	entries keyplan.Entries
}

// Salvage copies what checks out of a damaged table, which from reads, with changes applied. gaps
// says that the changes may lack some commits. It ticks once for each row that it writes or indexes.
func (w Writer) Salvage(from format.Dir, t *format.Table, changes *Changes, gaps bool) (*format.Table, Losses, error) {
	s := &salvage{Reader: Reader{from, func(int64) error { return w.Tick(0) }}, table: t, changes: changes.final()}
	next := format.NewTable(t.ID, t.Generation, t.Plan)
	next.Auto, next.Renamed = max(t.Auto, changes.Auto()), t.Renamed
	s.listPages()
	err := s.checkPages()
	if err == nil && len(s.Damage) > 0 && !t.Indexes[0].Stale {
		s.consultPrimary()
	}
	if i := slices.IndexFunc(s.Damage, vfs.IsPassing); err == nil && i >= 0 {
		err = s.Damage[i]
	}
	for i, x := range t.Plan.Indexes {
		if err == nil && x.Unique && (gaps || len(s.Damage) > 0) {
			err = s.settleConflicts(i)
		}
	}
	if err == nil {
		err = s.copyRows(w, next)
	}
	for i, x := range t.Plan.Indexes {
		if err == nil && x.Persist {
			err = w.BuildIndex(next, i)
		}
	}
	return next, s.Losses, named(t, err)
}

func (s *salvage) listPages() {
	err := s.EachPage(s.table, func(p format.Page) error {
		s.pages = append(s.pages, foundPage{Page: p})
		return nil
	})
	if err != nil {
		s.Damage, s.pages = append(s.Damage, err), nil
		s.guessPages()
	}
}

// guessPages does without the directory. Pages lie in the order written, and one whose links
// overlap a later one's is dead. What is left of a segment is proven live if it adds up to the live
// bytes that the manifest counts.
func (s *salvage) guessPages() {
	var covered linkSet
	newerLost := false
	for _, segment := range slices.Backward(s.table.Segments) {
		pages, damage := s.FindPages(segment, s.table)
		if damage != nil {
			s.Damage, newerLost = append(s.Damage, damage), true
		}
		first, bytes := len(s.pages), int64(0)
		for _, p := range slices.Backward(pages) {
			dead := p.Last >= s.table.Links
			for link := p.First; link <= p.Last && link < s.table.Links; link++ {
				dead = dead || covered.has(link)
				covered.add(link)
			}
			if !dead {
				s.pages, bytes = append(s.pages, foundPage{Page: p}), bytes+int64(p.Size)
			}
		}
		if proven := segment.Dead() == 0 || damage == nil && bytes == segment.Live; !proven {
			for i := first; i < len(s.pages); i++ {
				s.pages[i].unproven, s.pages[i].shadowed = true, newerLost
			}
		}
	}
	slices.SortFunc(s.pages, func(a, b foundPage) int { return cmp.Compare(a.First, b.First) })
}

// checkPages leaves only the pages that can be read.
func (s *salvage) checkPages() error {
	in, good := s.NewPageReader(), s.pages[:0]
	defer in.Close()
	s.Lost = s.table.Rows
	for _, p := range s.pages {
		if err := s.Tick(0); err != nil {
			return err
		}
		rows, err := in.SalvageRows(p.Page, s.table)
		if err != nil {
			// A missing file is the same news for each of its pages.
			if n := len(s.Damage); n == 0 || s.Damage[n-1].Error() != err.Error() {
				s.Damage = append(s.Damage, err)
			}
			continue
		}
		good, s.Lost = append(good, p), max(s.Lost-int64(len(rows)), 0)
		for _, row := range rows {
			s.found.add(row.Link)
			if p.unproven {
				s.suspect.add(row.Link)
			}
		}
	}
	s.pages = good
	return nil
}

// consultPrimary uses the primary index, if that checks out, to name the lost rows and to tell
// deleted rows from live ones.
func (s *salvage) consultPrimary() {
	var live linkSet
	var lost []string
	err := s.scanIndex(s.table, 0, func(key string, link uint32) error {
		if link < s.table.Links {
			live.add(link)
		}
		if _, logged := s.change(link); !logged && !s.found.has(link) {
			lost = append(lost, s.table.Plan.Indexes[0].Format(key))
		}
		return nil
	})
	if err != nil {
		s.Damage = append(s.Damage, err)
		return
	}
	s.Lost, s.LostKeys, s.suspect = int64(len(lost)), lost, nil
	for _, p := range s.pages {
		for link := p.First; p.unproven && link <= p.Last; link++ {
			if _, logged := s.change(link); !logged && !live.has(link) {
				s.omitted.add(link)
			} else if p.shadowed {
				s.suspect.add(link)
			}
		}
	}
}

// change returns the log's last word on a link.
func (s *salvage) change(link uint32) (change, bool) {
	i, ok := slices.BinarySearchFunc(s.changes, link, func(c change, link uint32) int { return cmp.Compare(c.link, link) })
	if !ok {
		return change{}, false
	}
	return s.changes[i], true
}

// recency ranks a row: suspect ones lowest, then the checkpoint's, then the log's in their order.
func (s *salvage) recency(link uint32) int {
	if c, ok := s.change(link); ok {
		return 2 + c.order
	}
	if s.suspect.has(link) {
		return 0
	}
	return 1
}

// scan visits the rows that are to be copied, in order of link.
func (s *salvage) scan(visit func(link uint32, row string) error) error {
	in, pending := s.NewPageReader(), s.changes
	defer in.Close()
	unlessOmitted := func(link uint32, row string) error {
		if s.omitted.has(link) {
			return nil
		}
		return visit(link, row)
	}
	for _, p := range s.pages {
		rows, err := in.SalvageRows(p.Page, s.table)
		if err == nil {
			err = cmp.Or(overlay(rows, pending.takeBelow(p.Last+1), nil, unlessOmitted), s.Tick(0))
		}
		if err != nil {
			return err
		}
	}
	return overlay(nil, pending, nil, unlessOmitted)
}

// settleConflicts omits each row that shares a key of a unique index with a more recent one. Such
// a row was changed or deleted by a commit that is lost, and no store could hold both.
func (s *salvage) settleConflicts(index int) error {
	x := s.table.Plan.Indexes[index]
	owners := newMap(x)
	var losers linkSet
	err := s.scan(func(link uint32, row string) error {
		if err := x.Entries(&s.entries, row); err != nil {
			return err
		}
		for i := range s.entries.Len() {
			switch held, existed := owners.Insert(s.entries.At(i), link); {
			case !existed:
			case s.recency(held) >= s.recency(link):
				losers.add(link)
			default:
				losers.add(held)
				owners.Delete(s.entries.At(i))
				owners.Insert(s.entries.At(i), link)
			}
		}
		return nil
	})
	if err != nil || losers == nil {
		return err
	}
	return s.scan(func(link uint32, row string) error {
		if !losers.has(link) {
			return nil
		}
		s.omitted.add(link)
		return s.noteKey(&s.Displaced, row)
	})
}

func (s *salvage) noteKey(keys *[]string, row string) error {
	primary := s.table.Plan.Indexes[0]
	if err := primary.Entries(&s.entries, row); err != nil {
		return err
	}
	*keys = append(*keys, primary.Format(s.entries.At(0)))
	return nil
}

func (s *salvage) copyRows(w Writer, next *format.Table) error {
	out := w.NewPageWriter(next)
	defer out.Abandon()
	err := s.scan(func(link uint32, row string) error {
		if s.suspect.has(link) && s.recency(link) == 0 {
			if err := s.noteKey(&s.SuspectKeys, row); err != nil {
				return err
			}
		}
		return cmp.Or(out.Add(link, row), w.Tick(1))
	})
	if err != nil {
		return err
	}
	return out.Finish()
}
