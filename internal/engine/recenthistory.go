package engine

import (
	"iter"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/worktable/worktable/persist/history"
)

// recentHistory is the kept changes of a table that is not stored. Its methods add and stop do nothing on
// nil, which a table without history has.
type recentHistory struct {
	keep time.Duration

	mu      sync.Mutex
	changes []keptChange // oldest first
	dropped uint64       // changes so far; the number of changes[0]
	last    uint64       // the table's revision
	floor   uint64       // every change above this revision is kept
	timed   int64        // and so is every change after this time, with its time
	byKey   map[string][]uint64
	timer   *time.Timer // not nil while there is a change to drop later
	stopped bool
}

type keptChange struct {
	history.Change
	key                string
	revision, previous uint64
	time               int64
	at                 time.Time
}

// A KeptCommit is a commit of a table's history, and when this process made or got it, which decides when it goes.
type KeptCommit struct {
	history.Commit
	At time.Time
}

// add is part of a publication.
func (r *recentHistory) add(s *Scratch, t *Table, commit *tableCommit) {
	if r == nil {
		return
	}
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := KeptCommit{history.Commit{Revision: commit.revision, Previous: r.last, Time: commit.time}, now}
	r.last = commit.revision
	for i := range commit.changes {
		if c := &commit.changes[i]; !c.void() {
			r.append(s, t, history.Change{Before: c.before.row(), After: c.after.row()}, &kept)
		}
	}
	r.schedule()
}

func (r *recentHistory) append(s *Scratch, t *Table, change history.Change, of *KeptCommit) {
	key, _, _ := t.primary.onlyKey(&s.probe, max(change.Before, change.After)) // either that is a row will do
	if of.Time == 0 {
		r.timed = max(r.timed, of.At.UnixNano())
	}
	if r.byKey == nil {
		r.byKey = map[string][]uint64{}
	}
	key = strings.Clone(key)
	r.byKey[key] = append(r.byKey[key], r.dropped+uint64(len(r.changes)))
	r.changes = append(r.changes, keptChange{change, key, of.Revision, of.Previous, of.Time, of.At})
}

// replace makes commits, which end at the given revision, the whole of the history.
func (r *recentHistory) replace(s *Scratch, t *Table, commits []KeptCommit, revision uint64) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropped += uint64(len(r.changes))
	r.changes, r.byKey, r.last, r.floor, r.timed = nil, nil, revision, revision, t.time
	if len(commits) > 0 {
		r.timed = max(commits[0].Time-1, 0) // some earlier commit may be gone
		if commits[0].Previous == 0 {
			r.timed = 0
		}
	}
	for _, commit := range commits {
		r.floor = min(r.floor, commit.Previous)
		for _, change := range commit.Changes {
			r.append(s, t, change, &commit)
		}
	}
	r.schedule()
}

// schedule needs mu. It waits a tenth longer than it must, so that changes go in batches.
func (r *recentHistory) schedule() {
	if r.timer != nil || r.stopped || len(r.changes) == 0 {
		return
	}
	self := weak.Make(r) // the timer must not keep a forgotten database alive
	r.timer = time.AfterFunc(time.Until(r.changes[0].at.Add(r.keep).Add(r.keep/10)), func() {
		if r := self.Value(); r != nil {
			for r.dropOld() {
			}
		}
	})
}

// dropsPerHold bounds how long a commit waits for the history.
const dropsPerHold = 1024

// dropOld drops some changes that have been kept long enough, and reports whether there may be more.
func (r *recentHistory) dropOld() (more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n, oldest := 0, time.Now().Add(-r.keep)
	for ; n < len(r.changes) && r.changes[n].at.Before(oldest); n++ {
		c := &r.changes[n]
		if n >= dropsPerHold && c.revision != r.floor { // a commit goes whole
			more = true
			break
		}
		r.floor, r.timed = c.revision, max(r.timed, c.time)
		if rest := r.byKey[c.key][1:]; len(rest) > 0 {
			r.byKey[c.key] = rest
		} else {
			delete(r.byKey, c.key)
		}
	}
	clear(r.changes[:n])
	r.changes, r.dropped = r.changes[n:], r.dropped+uint64(n)
	if len(r.changes) == 0 {
		r.changes, r.byKey = nil, nil
	}
	if !more {
		r.timer = nil
		r.schedule()
	}
	return more
}

func (r *recentHistory) stop() {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	if r.timer != nil {
		r.timer.Stop()
	}
}

// read returns some whole commits above a revision, if none of those has been dropped.
func (r *recentHistory) read(after uint64) (commits []KeptCommit, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.readLocked(after, dropsPerHold), after >= r.floor
}

func (r *recentHistory) readLocked(after uint64, limit int) (commits []KeptCommit) {
	rest := r.changes[sort.Search(len(r.changes), func(i int) bool { return r.changes[i].revision > after }):]
	changes := make([]history.Change, 0, min(len(rest), limit))
	for len(rest) > 0 && len(changes) < limit {
		first, start := rest[0], len(changes)
		for ; len(rest) > 0 && rest[0].revision == first.revision; rest = rest[1:] {
			changes = append(changes, rest[0].Change)
		}
		commit := history.Commit{Revision: first.revision, Previous: first.previous, Time: first.time, Changes: slices.Clip(changes[start:])}
		commits = append(commits, KeptCommit{commit, first.at})
	}
	return commits
}

// revisionAt is persist.Store.RevisionAt for a table in memory. It reports false if that is no longer kept.
func (r *recentHistory) revisionAt(time int64) (revision uint64, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	revision = math.MaxUint64
	if i := sort.Search(len(r.changes), func(i int) bool { return r.changes[i].time > time }); i < len(r.changes) {
		revision = r.changes[i].previous
	}
	return revision, time >= r.timed
}

func (r *recentHistory) since(t *Table, after uint64) iter.Seq2[history.Commit, error] {
	return func(yield func(history.Commit, error) bool) {
		for {
			commits, ok := r.read(after)
			if !ok {
				yield(history.Commit{}, t.errCompacted(after))
			}
			if !ok || len(commits) == 0 {
				return
			}
			for _, commit := range commits {
				if !yield(commit.Commit, nil) {
					return
				}
			}
			after = commits[len(commits)-1].Revision
		}
	}
}

func (r *recentHistory) ofRow(key string) iter.Seq2[history.Commit, error] {
	r.mu.Lock()
	defer r.mu.Unlock()
	var changes []keptChange
	for _, number := range r.byKey[key] {
		changes = append(changes, r.changes[number-r.dropped])
	}
	return func(yield func(history.Commit, error) bool) {
		for _, c := range changes {
			if !yield(history.Commit{Revision: c.revision, Time: c.time, Changes: []history.Change{c.Change}}, nil) {
				return
			}
		}
	}
}
