// Package listeners files the ranges of an index that waiters and watchers have read, so that a commit
// finds the few that its keys lie in.
package listeners

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/interval"
)

// A Set is the ranges of one index, each with a listener. Most ranges lie within one key or one prefix, and
// those are found by hashing, which costs a commit the same however many others there are.
//
// Calls of Containing may run at the same time, but not beside Add or Remove. The zero value is empty.
type Set struct {
	count          int
	keys, prefixes map[string]*interval.Node
	lengths        []prefixLength
	others         *interval.Node
}

type prefixLength struct{ length, count int }

// mostLengths bounds how many prefixes of a key a commit has to hash.
const mostLengths = 8

// An Entry is a range in a Set.
type Entry struct {
	node   interval.Node
	filing filing
	bucket string // the key or prefix
}

type filing uint8

const (
	underKey filing = iota
	underPrefix
	amongOthers
)

// Len returns the number of ranges.
func (s *Set) Len() int { return s.count }

// Add files the keys from low up to high, which is left out. They lie within whole.
func (s *Set) Add(whole artfork.Range, low, high string, listener any) *Entry {
	if s.count == 0 {
		s.keys, s.prefixes = map[string]*interval.Node{}, map[string]*interval.Node{}
	}
	s.count++
	e := &Entry{node: interval.Node{Low: low, High: high, Value: listener}, bucket: whole.Low}
	switch {
	case isOneKey(whole):
		e.filing, s.keys[e.bucket] = underKey, s.keys[e.bucket].With(&e.node)
	case isOnePrefix(whole) && s.addLength(len(e.bucket)):
		e.filing, s.prefixes[e.bucket] = underPrefix, s.prefixes[e.bucket].With(&e.node)
	default:
		e.filing, s.others = amongOthers, s.others.With(&e.node)
	}
	return e
}

func isOneKey(r artfork.Range) bool {
	rest, ok := strings.CutPrefix(r.High, r.Low)
	return ok && rest == "\x00"
}

// isOnePrefix reports whether r is all the keys that start with r.Low.
func isOnePrefix(r artfork.Range) bool {
	low := r.Low
	for strings.HasSuffix(low, "\xff") {
		low = low[:len(low)-1]
	}
	last := len(low) - 1
	return last >= 0 && len(r.High) == len(low) && r.High[:last] == low[:last] && r.High[last] == low[last]+1
}

func (s *Set) findLength(length int) int {
	return slices.IndexFunc(s.lengths, func(l prefixLength) bool { return l.length == length })
}

func (s *Set) addLength(length int) bool {
	switch i := s.findLength(length); {
	case i >= 0:
		s.lengths[i].count++
	case len(s.lengths) == mostLengths:
		return false
	default:
		s.lengths = append(s.lengths, prefixLength{length, 1})
	}
	return true
}

// Remove takes out a range that Add has returned.
func (s *Set) Remove(e *Entry) {
	s.count--
	switch {
	case s.count == 0: // maps do not shrink
		*s = Set{}
	case e.filing == amongOthers:
		s.others = s.others.Without(&e.node)
	case e.filing == underKey:
		e.leave(s.keys)
	default:
		e.leave(s.prefixes)
		i := s.findLength(len(e.bucket))
		if s.lengths[i].count--; s.lengths[i].count == 0 {
			s.lengths = slices.Delete(s.lengths, i, i+1)
		}
	}
}

func (e *Entry) leave(buckets map[string]*interval.Node) {
	if rest := buckets[e.bucket].Without(&e.node); rest != nil {
		buckets[e.bucket] = rest
	} else {
		delete(buckets, e.bucket)
	}
}

// Containing calls visit with the listener of each range that has the key. If visit returns true, the
// listener has heard enough: later calls pass over that range at no cost, until it is removed.
func (s *Set) Containing(key string, visit func(listener any) (done bool)) {
	s.keys[key].Containing(key, visit)
	for _, l := range s.lengths {
		if l.length <= len(key) {
			s.prefixes[key[:l.length]].Containing(key, visit)
		}
	}
	s.others.Containing(key, visit)
}
