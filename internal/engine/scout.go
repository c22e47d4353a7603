package engine

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/worktable/worktable/persist/keyplan"
)

// In a span of an index on a slice, a row comes at its first entry. So late pages would have to pass over the other
// entries of all the rows before them. While ascending pages read one snapshot, a scout spreads that work evenly. It
// lists the rows that it meets, and each page has it pass about twice as many entries as the page's own rows have. All
// the entries before a row's place are those of earlier rows, so the scout gets ahead, and pages just read its list.
//
// A page that the scout has not reached, as after a write, falls back on cursorsurvey.go.
type scout struct {
	span string // its name
	// These two are under the lock of the snapshot's scouts, so that a first page never waits for a step.
	owed int64 // entries that the next page has it pass
	used bool  // by a page that was not a first one

	sync.Mutex
	met idSet // whose list has the links of the rows, in order
	// cursor is nil before the first step and after the last. It has no hold on the snapshot, since only a
	// reader that has one moves it.
	cursor *Cursor
	done   bool
}

// mostScouts bounds the spans that one snapshot has scouts for.
const mostScouts = 16

// scouts is those of a snapshot, in the order in which they came.
type scouts struct {
	mu  sync.Mutex
	all []*scout
}

// canScout reports whether a walk that has just been opened passes over entries that a scout could.
func (c *Cursor) canScout() bool { return c.notesLinks && c.index.ordered != nil && c.span.ascends() }

// find returns that of a cursor's span, or nil. It needs the lock.
func (s *scouts) find(c *Cursor) *scout {
	for _, scout := range s.all {
		if scout.span == c.nameOfSpan() {
			return scout
		}
	}
	return nil
}

// add makes room by dropping the oldest scout that has never been used, since most first pages have no second.
func (s *scouts) add(c *Cursor) *scout {
	if len(s.all) == mostScouts {
		dropped := max(0, slices.IndexFunc(s.all, func(scout *scout) bool { return !scout.used }))
		s.all = slices.Delete(s.all, dropped, dropped+1)
	}
	s.all = append(s.all, &scout{span: c.nameOfSpan()})
	return s.all[len(s.all)-1]
}

// payScout follows a page that is not the last. The next page does the work, so a first page that is the only one
// costs no more. The entries of the last row stand for those of the others, or of fewer if it is larger than they are.
func (c *Cursor) payScout(page []string, last *keyplan.Entries, isFirst bool) {
	var inSpan, bytes int64
	for i := range last.Len() {
		if c.span.contains(last.At(i)) {
			inSpan++
		}
	}
	for _, row := range page {
		bytes += int64(len(row))
	}
	scouts := &c.snapshot.scouts
	scouts.mu.Lock()
	defer scouts.mu.Unlock()
	s := scouts.find(c)
	if s == nil {
		s = scouts.add(c)
	}
	s.used = s.used || !isFirst
	s.owed = max(s.owed, 2*inSpan*min(int64(len(page)), bytes/int64(len(page[len(page)-1]))))
}

// step passes some more entries for the cursor of a reader, and returns how many.
func (s *scout) step(reader *Cursor) int64 {
	if s.cursor == nil {
		// The keys of the reader's span may lie in its query, which would keep a view from being collected.
		parts := make(partList, reader.span.partCount())
		for i := range parts {
			part := reader.span.part(i)
			r := rangeOf(reader.index.IndexPlan, &part)
			parts[i] = keyplan.Bounds{Low: strings.Clone(r.Low), High: strings.Clone(r.High)}
		}
		s.cursor = &Cursor{source: reader.snapshot.source()}
		s.cursor.restart(&Span{Index: reader.span.Index, Parts: parts}, false, 0)
		s.cursor.allowRepeats()
	}
	links := s.cursor.nextLinks()
	s.met.addAll(links)
	s.cursor.forgetRows()
	if s.done = len(links) == 0; s.done {
		s.cursor = nil
	}
	return int64(len(links))
}

// A scoutedStream gives the rows of a scout's list from a position on.
type scoutedStream struct {
	cursor *Cursor
	scout  *scout
	next   int
}

// scoutedFrom returns the stream of the rows that come after a key, or nil unless a scout has got that far.
func (c *Cursor) scoutedFrom(key string) *scoutedStream {
	var owed int64
	scouts := &c.snapshot.scouts
	scouts.mu.Lock()
	s := scouts.find(c)
	if s != nil {
		owed, s.owed, s.used = s.owed, 0, true
	}
	scouts.mu.Unlock()
	if s == nil {
		return nil
	}
	s.Lock()
	for owed > 0 && !s.done {
		owed -= s.step(c)
	}
	links, done := s.met.list, s.done
	s.Unlock()
	next := sort.Search(len(links), func(i int) bool { return c.placeOf(c.snapshot.versionAt(links[i]).row()) > key })
	if next == len(links) && !done {
		return nil
	}
	return &scoutedStream{c, s, next}
}

func (stream *scoutedStream) Next() []string {
	c, s := stream.cursor, stream.scout
	s.Lock()
	for stream.next == len(s.met.list) && !s.done {
		s.step(c)
	}
	links := s.met.list[stream.next:min(stream.next+c.size, len(s.met.list))]
	s.Unlock()
	stream.next += len(links)
	clear(c.rows)
	c.batch.Links, c.byLink, c.size = append(c.batch.Links[:0], links...), false, min(4*c.size, maxBatch)
	c.loadSeen()
	c.takeRows()
	return c.rows
}
