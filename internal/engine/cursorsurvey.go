package engine

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/prefetch"
)

// Late in a span of an index on a slice, nearly every entry is of a row that came at an earlier one. No entry says
// so, and there may be any number of them to a row. The rows say it quickly, mostly by their first key. So a cursor
// that passes many such entries also surveys the rows of its snapshot, in a race with its walk, for the next places
// at which any of them comes. A survey returns no row. It notes the ranges between those places as gaps, which this
// walk and later ones then skip.
//
// So a late page that no scout serves costs in proportion to the table's rows at most.

// A survey has looked at some of a snapshot's links. Of those rows, places has each one that comes at a key from low
// up to high. That range only shrinks: at one end as the walk goes on, and at the other to keep the places few.
// Every row in the cursor's met comes below low, and needs no look.
type survey struct {
	wasted, spent int // the work of batches that gave few rows, and that of the survey
	looked        uint32
	low, high     string
	places        []string

	front        string // below which the span's links have been put in met
	frontStopped bool
}

// surveyShare is the work that a survey gets for each unit that a walk wastes. Rows cost less in the order of
// their links than in that of an index.
const surveyShare = 4

// surveyRows comes before a batch of a snapshot, and spends what the survey is owed.
func (c *Cursor) surveyRows() {
	s, links := &c.survey, c.snapshot.links
	// With less waste than this it has no hope to finish, and catchUp may yet make the walk cheap.
	budget := surveyShare * (s.wasted - max(2*worthCatchingUp, int(links)))
	if budget <= s.spent || !c.span.ascends() { // a gap is a range of keys, so it needs the parts in their order
		return
	}
	if s.spent == 0 {
		s.high, s.frontStopped = pastEveryKey, c.notesLinks
	}
	if c.desc {
		s.high = min(s.high, upperEnd(strings.Clone(c.rest.High)))
	} else {
		s.low = max(s.low, strings.Clone(c.rest.Low))
	}
	for s.looked < links && s.spent < budget {
		before := c.work
		if s.frontStopped {
			c.surveySome()
		} else {
			c.advanceFront()
		}
		s.spent += c.work - before
	}
	if s.looked == links {
		c.snapshot.addGapsOf(c, s.gaps()...)
		if *s = (survey{}); !c.notesLinks {
			c.met.reset()
		}
	}
}

// entriesPerLook is how many entries cost as much as a look at a row that comes late.
const entriesPerLook = 32

// advanceFront rules out the rows of some more entries from the span's start, which takes no keys. It stops for good
// once that finds too few new rows.
func (c *Cursor) advanceFront() {
	s, end := &c.survey, c.survey.low
	if c.desc {
		end = s.high
	}
	c.work += seekWork
	i, _ := c.span.find(s.front)
	if s.frontStopped = i == c.span.partCount(); s.frontStopped {
		return
	}
	part := c.span.part(i)
	r := artfork.Range{Low: max(part.Low, s.front), High: min(upperEnd(part.High), end)}
	if s.frontStopped = r.Low >= r.High || !c.scanTrusted(r, maxBatch, false); s.frontStopped {
		return
	}
	added := 0
	for i, v := range c.versions {
		if v != nil && c.met.add(c.batch.Links[i]) {
			added++
		}
	}
	if s.front = r.High; len(c.versions) == maxBatch {
		s.front = justAfter(string(c.batch.Keys))
	}
	s.low, s.frontStopped = max(s.low, s.front), added < len(c.versions)/entriesPerLook
	c.work += len(c.versions)
}

// surveySome looks at some more links. It takes them in the direction of the walk, since places tend to ascend
// with links, and the nearest ones rule the others out.
func (c *Cursor) surveySome() {
	s, snap := &c.survey, c.snapshot
	var room [firstBatch]*version
	versions := room[:0]
	for ; s.looked < snap.links && len(versions) < len(room); s.looked++ {
		link := s.looked
		if c.work++; c.desc {
			link = snap.links - 1 - link
		}
		if !c.met.has(link) {
			versions = append(versions, snap.versionAt(link))
		}
	}
	prefetch.Objects(versions)
	for _, v := range versions {
		if v != nil {
			c.surveyRow(v.row())
		}
	}
	if len(s.places) >= 2*maxBatch {
		s.keepNearest(c.desc)
	}
}

func (c *Cursor) surveyRow(row string) {
	s, place, found := &c.survey, c.surveyed[:0], false
	comesBelow := c.index.AnyEntry(&c.scratch.probe.Entries, row, func(entry string) bool {
		c.work += keyWork
		if entry >= s.high || !c.span.contains(entry) {
			return false
		}
		if !found || entry < string(place) {
			place, found = append(place[:0], entry...), true
		}
		return entry < s.low
	})
	if c.surveyed = place; found && !comesBelow {
		s.places = append(s.places, string(place))
	}
}

// keepNearest shrinks the range to one batch of places.
func (s *survey) keepNearest(desc bool) {
	s.sortPlaces()
	switch extra := len(s.places) - maxBatch; {
	case extra <= 0:
	case desc:
		s.low, s.places = s.places[extra], s.places[extra:]
	default:
		s.high, s.places = s.places[maxBatch], s.places[:maxBatch]
	}
}

// sortPlaces also drops those that the walk has passed.
func (s *survey) sortPlaces() {
	s.places = slices.DeleteFunc(s.places, func(place string) bool { return place < s.low || place >= s.high })
	slices.Sort(s.places)
}

// gaps returns the ranges in which no row comes, once the survey has looked at every link.
func (s *survey) gaps() (gaps []artfork.Range) {
	s.sortPlaces()
	low := s.low
	for _, place := range append(s.places, s.high) {
		if low < place {
			gaps = append(gaps, artfork.Range{Low: low, High: place})
		}
		low = justAfter(place)
	}
	return gaps
}
