package engine

import (
	"sync"

	"github.com/worktable/worktable/internal/listeners"
)

// tableListeners is the watchers and waiters of a table, filed by the ranges that they read, so that a commit
// finds the few that it touches. It changes only with every lane held, so a commit needs no other lock to
// search it, and whoever joins it knows exactly which commits it will hear of.
type tableListeners struct {
	count    int // of interests
	byIndex  []interests
	counting interests        // of those who have read only the number of rows
	feeds    map[string]*feed // by their ranges, since watchers of the same ranges share one
	watchers int

	feedsMu sync.Mutex // guards what is inside the feeds
}

// A listener is a *feed or a *waiter.
type listener = any

type interests = listeners.Set

// An interest is one range that a listener has filed.
type interest struct {
	set   *interests
	entry *listeners.Entry
}

// add needs every lane.
func (l *tableListeners) add(r *read, who listener) interest {
	set := &l.byIndex[r.index]
	if r.countOnly {
		set = &l.counting
	}
	l.count++
	return interest{set, set.Add(r.whole, r.low, r.high, who)}
}

// remove needs every lane.
func (l *tableListeners) remove(in interest) {
	l.count--
	in.set.Remove(in.entry)
}

// match marks the waiters that a commit touches for waking, and sets its changes aside in the feeds that
// it touches. If there are any of those it returns true, with feedsMu held until deliver.
func (l *tableListeners) match(s *Scratch, commit *tableCommit) (watched bool) {
	for i := range commit.changes {
		change := &commit.changes[i]
		if change.void() {
			continue
		}
		touch := func(who listener) (done bool) {
			pause(onListener)
			if w, ok := who.(*waiter); ok {
				w.wakeWith(s)
				return true
			}
			if !watched {
				watched = true
				l.feedsMu.Lock()
			}
			who.(*feed).setAside(s, versionChange{change.before, change.after})
			return false
		}
		if l.counting.Len() > 0 && (change.before == nil || change.after == nil) {
			l.counting.Containing("", touch)
		}
		for number := range l.byIndex {
			if set := &l.byIndex[number]; set.Len() > 0 {
				visitTouched(s, set, &commit.contents.indexes[number].keyPlan, change, touch)
			}
		}
	}
	return watched
}

// visitTouched calls visit with each listener whose range has a key of the row, before the change or after it.
func visitTouched(s *Scratch, set *interests, x *keyPlan, change *rowChange, visit func(listener) bool) {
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
				set.Containing(keys.At(k), visit)
			}
		} else if key, ok, _ := x.onlyKey(&s.probe, v.row()); ok {
			set.Containing(key, visit)
		}
	}
}

// deliver queues what match has set aside.
func (l *tableListeners) deliver(s *Scratch, commit *tableCommit) {
	for i, f := range s.feeds {
		f.push(s, commit)
		s.feeds[i] = nil
	}
	s.feeds = s.feeds[:0]
	l.feedsMu.Unlock()
}
