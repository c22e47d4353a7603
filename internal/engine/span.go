package engine

import (
	"cmp"
	"sort"
	"strings"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
)

// A Span is the keys of one index that a query reads: those within Bounds, or else within any of Parts.
type Span struct {
	Index  int
	Bounds keyplan.Bounds
	Parts  Parts
}

// Parts is disjoint ranges of one index, in the order in which an ascending walk takes them. None is Empty.
type Parts interface {
	Len() int
	At(i int) keyplan.Bounds
	// Find returns how many of the ranges come before key, and whether the next one has it.
	Find(key string) (i int, inside bool)
}

// partList is the Parts of In, which ascend.
type partList []keyplan.Bounds

func (p partList) Len() int                { return len(p) }
func (p partList) At(i int) keyplan.Bounds { return p[i] }

func (p partList) Find(key string) (i int, inside bool) {
	i = sort.Search(len(p), func(i int) bool { return key < upperEnd(p[i].High) })
	return i, i < len(p) && key >= p[i].Low
}

// pastEveryKey is above any key, so that code which uses it needs no case for an open end.
var pastEveryKey = strings.Repeat("\xff", artfork.MaxKey+1)

func upperEnd(high string) string {
	if high == "" {
		return pastEveryKey
	}
	return high
}

// justAfter returns the least key above key.
func justAfter(key string) string { return key + "\x00" }

// keyRange returns the range of one key.
func keyRange(key string) artfork.Range { return artfork.Range{Low: key, High: justAfter(key)} }

func (s *Span) partCount() int {
	switch {
	case s.Bounds.Empty:
		return 0
	case s.Parts == nil:
		return 1
	}
	return s.Parts.Len()
}

func (s *Span) part(i int) keyplan.Bounds {
	if s.Parts == nil {
		return s.Bounds
	}
	return s.Parts.At(i)
}

// find is Parts.Find for any span.
func (s *Span) find(key string) (i int, inside bool) {
	switch {
	case s.Bounds.Empty:
		return 0, false
	case s.Parts != nil:
		return s.Parts.Find(key)
	case key >= upperEnd(s.Bounds.High):
		return 1, false
	}
	return 0, key >= s.Bounds.Low
}

func (s *Span) contains(key string) bool {
	if s.Parts == nil {
		return s.Bounds.Contains(key)
	}
	_, inside := s.find(key)
	return inside
}

// partOf returns the part that contains a key, if any does.
func (s *Span) partOf(key string) (part keyplan.Bounds, ok bool) {
	i, inside := s.find(key)
	if inside {
		part = s.part(i)
	}
	return part, inside
}

// ascends reports whether an ascending walk meets the span's keys in their own order.
func (s *Span) ascends() bool {
	_, isList := s.Parts.(partList)
	return isList || s.Parts == nil
}

// compare orders two keys as an ascending walk of the span meets them.
func (s *Span) compare(a, b string) int {
	if s.ascends() {
		return strings.Compare(a, b)
	}
	stage := func(key string) int { // of the walk, which is in a part and between two by turns
		i, inside := s.find(key)
		if inside {
			return 2*i + 1
		}
		return 2 * i
	}
	return cmp.Or(stage(a)-stage(b), strings.Compare(a, b))
}

// place returns the key at which a row with these entries comes in a walk: the first one in the span.
// That yields a row with several entries once, and makes a descending walk the reverse of an ascending one.
func (s *Span) place(entries *keyplan.Entries) (key string, ok bool) {
	if s.Parts == nil {
		i := entries.Search(s.Bounds.Low)
		if i == entries.Len() || !s.Bounds.Contains(entries.At(i)) {
			return "", false
		}
		return entries.At(i), true
	}
	for i := range entries.Len() {
		if entry := entries.At(i); s.contains(entry) && (!ok || s.compare(entry, key) < 0) {
			key, ok = entry, true
		}
	}
	return key, ok
}

// placeOf returns the key at which row comes in a walk of the span, if it does. The key is good until s
// is used again.
func (t *Table) placeOf(s *Scratch, span *Span, row string) (key string, ok bool) {
	if t.plan.Indexes[span.Index].Entries(&s.probe.Entries, row) != nil {
		s.probe.Reset()
		return "", false
	}
	return span.place(&s.probe.Entries)
}

// rangeOf returns the keys that a part can hold: just one, if Eq has settled a whole unique key.
func rangeOf(x *keyplan.IndexPlan, part *keyplan.Bounds) artfork.Range {
	if key, single := x.Single(part); single {
		return keyRange(key)
	}
	return artfork.Range{Low: part.Low, High: part.High}
}
