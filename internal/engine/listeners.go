package engine

import (
	"slices"
	"strings"
	"sync"

	"github.com/worktable/worktable/artfork"
)

// listeners is the watchers and waiters of a table, indexed by the ranges that they read, so that a commit
// finds the few that it touches. It changes only with every lane held, so a commit needs no other lock to
// search it, and whoever joins it knows exactly which commits it will hear of.
type listeners struct {
	count    int // of interests
	byIndex  []interests
	feeds    map[string]*feed // by their ranges, since watchers of the same ranges share one
	watchers int

	feedsMu sync.Mutex // guards what is inside the feeds
}

// An interest is one range that a watcher or a waiter reads.
type interest struct {
	table     *Table
	index     int
	low, high string // high is left out; see upperEnd
	countOnly bool   // only inserts and deletes matter
	feed      *feed  // or else:
	waiter    *waiter

	// Where it is filed: under a key, under a prefix, or else as a node.
	bucket         string
	exact          bool
	node           *interval
	previous, next *interest // in the bucket
}

// interests is those of one index. Most ranges are one key or all the keys with a prefix, and those are
// found by hashing, which costs a commit the same however many there are.
type interests struct {
	count    int
	keys     map[string]*interest
	prefixes map[string]*interest
	lengths  []prefixLength
	others   *interval
}

type prefixLength struct{ length, count int }

// mostLengths bounds how many prefixes of a key a commit has to hash.
const mostLengths = 8

// isPrefixRange reports whether r is all the keys that start with r.Low.
func isPrefixRange(r artfork.Range) bool {
	low := r.Low
	for strings.HasSuffix(low, "\xff") {
		low = low[:len(low)-1]
	}
	last := len(low) - 1
	return last >= 0 && len(r.High) == len(low) && r.High[:last] == low[:last] && r.High[last] == low[last]+1
}

// add files an interest, which lies within whole. It needs every lane.
func (l *listeners) add(in *interest, whole artfork.Range) {
	set := &l.byIndex[in.index]
	if set.count == 0 {
		set.keys, set.prefixes = map[string]*interest{}, map[string]*interest{}
	}
	l.count++
	set.count++
	in.bucket = whole.Low
	in.exact = len(whole.High) == len(whole.Low)+1 && strings.HasPrefix(whole.High, whole.Low) && strings.HasSuffix(whole.High, "\x00")
	if !in.exact && (!isPrefixRange(whole) || !set.addLength(len(whole.Low))) {
		in.node = &interval{low: in.low, high: in.high, interest: in}
		set.others = set.others.with(in.node)
		return
	}
	buckets := set.bucketsOf(in)
	in.next = buckets[in.bucket]
	if in.next != nil {
		in.next.previous = in
	}
	buckets[in.bucket] = in
}

func (set *interests) bucketsOf(in *interest) map[string]*interest {
	if in.exact {
		return set.keys
	}
	return set.prefixes
}

func (set *interests) findLength(length int) int {
	return slices.IndexFunc(set.lengths, func(l prefixLength) bool { return l.length == length })
}

func (set *interests) addLength(length int) bool {
	switch i := set.findLength(length); {
	case i >= 0:
		set.lengths[i].count++
	case len(set.lengths) == mostLengths:
		return false
	default:
		set.lengths = append(set.lengths, prefixLength{length, 1})
	}
	return true
}

// remove needs every lane.
func (l *listeners) remove(in *interest) {
	set := &l.byIndex[in.index]
	l.count--
	set.count--
	switch {
	case set.count == 0: // maps do not shrink
		*set = interests{}
		return
	case in.node != nil:
		set.others = set.others.without(in.node)
		return
	case in.previous != nil:
		in.previous.next = in.next
	case in.next != nil:
		set.bucketsOf(in)[in.bucket] = in.next
	default:
		delete(set.bucketsOf(in), in.bucket)
	}
	if in.next != nil {
		in.next.previous = in.previous
	}
	if !in.exact {
		i := set.findLength(len(in.bucket))
		set.lengths[i].count--
		if set.lengths[i].count == 0 {
			set.lengths = slices.Delete(set.lengths, i, i+1)
		}
	}
}

// containing calls visit with each interest whose range has the key.
func (set *interests) containing(key string, visit func(*interest)) {
	visitBucket := func(in *interest) {
		for ; in != nil; in = in.next {
			if in.low <= key && key < in.high {
				visit(in)
			}
		}
	}
	visitBucket(set.keys[key])
	for _, l := range set.lengths {
		if l.length <= len(key) {
			visitBucket(set.prefixes[key[:l.length]])
		}
	}
	if set.others != nil {
		set.others.containing(key, func(n *interval) { visit(n.interest) })
	}
}

// match marks the waiters that a commit touches for waking, and sets its changes aside in the feeds that
// it touches. If there are any of those it returns true, with feedsMu held until deliver.
func (l *listeners) match(s *Scratch, commit *tableCommit) (watched bool) {
	for i := range commit.changes {
		change := &commit.changes[i]
		if change.void() {
			continue
		}
		touch := func(in *interest) {
			switch {
			case in.countOnly && change.before != nil && change.after != nil:
			case in.waiter != nil:
				in.waiter.wakeWith(s)
			default:
				if !watched {
					watched = true
					l.feedsMu.Lock()
				}
				in.feed.setAside(s, versionChange{change.before, change.after})
			}
		}
		for number := range l.byIndex {
			if set := &l.byIndex[number]; set.count > 0 {
				set.touchedBy(s, &commit.contents.indexes[number].keyPlan, change, touch)
			}
		}
	}
	return watched
}

func (set *interests) touchedBy(s *Scratch, x *keyPlan, change *rowChange, visit func(*interest)) {
	before, after := change.before, change.after
	if before != nil && after != nil && (x.number == 0 || x.SameFields(before.row(), after.row())) {
		before = nil
	}
	for _, v := range [...]*version{before, after} {
		if v == nil {
			continue
		}
		if x.Multi {
			keys := s.entriesOf(x, v)
			for k := range keys.Len() {
				set.containing(keys.At(k), visit)
			}
		} else if key, ok, _ := x.onlyKey(&s.probe, v.row()); ok {
			set.containing(key, visit)
		}
	}
}

// deliver queues what match has set aside.
func (l *listeners) deliver(s *Scratch, commit *tableCommit) {
	for i, f := range s.feeds {
		f.push(s, commit)
		s.feeds[i] = nil
	}
	s.feeds = s.feeds[:0]
	l.feedsMu.Unlock()
}
