package engine

import (
	"sort"
	"strings"
	"sync"

	"github.com/worktable/worktable/persist/keyplan"
)

// In a span of an index on a slice, a row comes at its first entry. So late pages would have to pass over the other
// entries of all the rows before them. While the pages read one snapshot, a scout spreads that work evenly. Each page
// has it pass as many entries as the page's own rows have, and it lists the rows that it meets. All the entries before
// a row's place are those of earlier rows, so the scout keeps ahead, and the pages just read its list.
//
// A page that the scout has not reached, such as the first after a write, falls back on cursorsurvey.go.
type scout struct {
	sync.Mutex
	met  idSet // whose list has the links of the rows, in order
	owed int   // entries that pages have paid for
	// cursor is nil before the first step and after the last. It has no hold on the snapshot, since only a
	// reader that has one moves it.
	cursor *Cursor
	done   bool
}

// mostScouts bounds the spans that one snapshot has scouts for.
const mostScouts = 16

// scouts is those of a snapshot, by the name of their span.
type scouts struct {
	mu     sync.Mutex
	bySpan map[string]*scout
}

// canScout reports whether a walk that has just been opened passes over entries that a scout could.
func (c *Cursor) canScout() bool { return c.notesLinks && c.index.ordered != nil && c.span.ascends() }

// scout returns that of the cursor's span. It may be nil, unless it is to be made.
func (c *Cursor) scout(create bool) *scout {
	all := &c.snapshot.scouts
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.bySpan == nil && !create {
		return nil
	}
	name := c.nameOfSpan()
	if all.bySpan[name] == nil && create {
		if len(all.bySpan)%mostScouts == 0 {
			all.bySpan = map[string]*scout{}
		}
		all.bySpan[name] = new(scout)
	}
	return all.bySpan[name]
}

// payScout follows a page that is not the last. The entries of its last row stand for those of the others, with a
// margin. The next page does the work, so a first page that is the only one costs no more.
func (c *Cursor) payScout(rows int, entries *keyplan.Entries, isFirst bool) {
	s := c.scout(isFirst)
	if s == nil {
		return
	}
	inSpan := 0
	for i := range entries.Len() {
		if c.span.contains(entries.At(i)) {
			inSpan++
		}
	}
	s.Lock()
	defer s.Unlock()
	s.owed += 2 * rows * inSpan
}

// step passes some more entries, for the cursor of a reader.
func (s *scout) step(reader *Cursor) {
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
	s.owed -= len(links)
	s.cursor.forgetRows()
	if s.done = len(links) == 0; s.done {
		s.cursor = nil
	}
}

// A scoutedStream gives the rows of a scout's list from a position on.
type scoutedStream struct {
	cursor *Cursor
	scout  *scout
	next   int
}

// scoutedFrom returns the stream of the rows that come after a key, or nil unless a scout has got that far.
func (c *Cursor) scoutedFrom(key string) *scoutedStream {
	s := c.scout(false)
	if s == nil {
		return nil
	}
	s.Lock()
	for s.owed > 0 && !s.done {
		s.step(c)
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
