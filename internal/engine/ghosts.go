package engine

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/btree"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/schema"
)

// ghosts finds retained versions by the index entries that they have lost. A writer only notes the
// version; its keys are worked out and sorted when a snapshot first needs them. A snapshot needs only
// what was noted after its epoch, so a short query neither sorts nor walks an old view's backlog.
type ghosts struct {
	latest atomic.Uint64 // the epoch of the last removal

	notedMu sync.Mutex
	noted   *ghost // the newest of those not sorted yet

	runsMu sync.Mutex // taken before notedMu, and never by a writer
	runs   []*ghostRun
	keys   schema.Entries
}

type ghost struct {
	*retained
	noted          uint64 // the epoch in which its entries began to go
	earlier, later *ghost // until it is sorted
	run            *ghostRun
}

// A ghostRun is ghosts that were sorted at about the same time. Each run is made less than half the
// size of the one before, so there are few.
type ghostRun struct {
	latest uint64
	size   int
	trees  []*btree.BTreeG[found] // by index
}

// found is a ghost under one of its keys.
type found struct {
	key  string
	from uint64
	*ghost
}

// Only one version holds a key in any epoch, so key and start tell ghosts apart.
func foundLess(a, b found) bool { return a.key < b.key || a.key == b.key && a.from < b.from }

// add notes every retained version of one row. The caller holds its lane.
func (g *ghosts) add(newest *retained, epoch uint64) {
	if newest == nil || newest.ghost != nil {
		return
	}
	g.notedMu.Lock()
	for r := newest; r != nil && r.ghost == nil; r = r.older.Load() {
		r.ghost = &ghost{retained: r, noted: epoch, earlier: g.noted}
		if g.noted != nil {
			g.noted.later = r.ghost
		}
		g.noted = r.ghost
	}
	if g.latest.Load() != epoch {
		g.latest.Store(epoch)
	}
	g.notedMu.Unlock()
}

// unnote needs notedMu.
func (g *ghosts) unnote(gone *ghost) {
	if gone.earlier != nil {
		gone.earlier.later = gone.later
	}
	if gone.later != nil {
		gone.later.earlier = gone.earlier
	} else {
		g.noted = gone.earlier
	}
	gone.earlier, gone.later = nil, nil
}

// remove forgets versions that no snapshot sees any more.
func (g *ghosts) remove(indexes []*index, dropped []*ghost) {
	if len(dropped) == 0 {
		return
	}
	g.runsMu.Lock()
	defer g.runsMu.Unlock()
	for _, gone := range dropped {
		if gone.run == nil {
			g.notedMu.Lock()
			g.unnote(gone)
			g.notedMu.Unlock()
			continue
		}
		gone.run.size--
		g.eachKey(indexes, gone, func(tree *btree.BTreeG[found], key string) {
			tree.Delete(found{key: key, from: gone.from})
		})
	}
	g.runs = slices.DeleteFunc(g.runs, func(run *ghostRun) bool { return run.size == 0 })
}

func (g *ghosts) eachKey(indexes []*index, of *ghost, visit func(tree *btree.BTreeG[found], key string)) {
	for i, x := range indexes {
		_ = x.Entries(&g.keys, of.version.row()) // a published row's keys are valid
		for k := range g.keys.Len() {
			visit(of.run.trees[i], g.keys.At(k))
		}
	}
}

// takeNoted takes the ghosts noted after epoch off the list, a few at a time so that no writer waits
// long. Those that writers add meanwhile stay.
func (g *ghosts) takeNoted(epoch uint64) (taken []*ghost) {
	g.notedMu.Lock()
	defer g.notedMu.Unlock()
	for next := g.noted; next != nil && next.noted > epoch; {
		taken, next = append(taken, next), next.earlier
		if g.unnote(taken[len(taken)-1]); len(taken)%releaseStep == 0 {
			g.notedMu.Unlock()
			g.notedMu.Lock()
		}
	}
	return taken
}

// sortNoted needs runsMu.
func (g *ghosts) sortNoted(indexes []*index, epoch uint64) {
	taken := g.takeNoted(epoch)
	if len(taken) == 0 {
		return
	}
	run := &ghostRun{latest: taken[0].noted, size: len(taken)}
	for range indexes {
		run.trees = append(run.trees, btree.NewBTreeGOptions(foundLess, btree.Options{NoLocks: true}))
	}
	for _, sorted := range taken {
		sorted.run = run
		g.eachKey(indexes, sorted, func(tree *btree.BTreeG[found], key string) {
			tree.Set(found{strings.Clone(key), sorted.from, sorted})
		})
	}
	for n := len(g.runs) - 1; n >= 0 && g.runs[n].size <= 2*run.size; n-- {
		run = mergeRuns(g.runs[n], run)
		g.runs = slices.Delete(g.runs, n, n+1)
	}
	g.runs = append(g.runs, run)
}

func mergeRuns(into, from *ghostRun) *ghostRun {
	if into.size < from.size {
		into, from = from, into
	}
	for i, tree := range from.trees {
		tree.Scan(func(f found) bool {
			f.run = into
			into.trees[i].Set(f)
			return true
		})
	}
	into.size, into.latest = into.size+from.size, max(into.latest, from.latest)
	return into
}

// ghostsAt returns the first limit ghosts in r that a snapshot sees. A ghost is noted before its entry
// goes, so a reader that looks at the index first and here second misses nothing.
func (t *Table) ghostsAt(x *index, r artfork.Range, epoch uint64, limit int) (seen []found) {
	g := &t.ghosts
	g.runsMu.Lock()
	defer g.runsMu.Unlock()
	g.sortNoted(t.indexes, epoch)
	for _, run := range g.runs {
		if run.latest > epoch {
			seen = appendSeen(seen, run.trees[x.number], r, epoch, len(seen)+limit)
		}
	}
	slices.SortFunc(seen, func(a, b found) int {
		if r.Desc {
			a, b = b, a
		}
		return strings.Compare(a.key, b.key)
	})
	return seen[:min(len(seen), limit)]
}

func appendSeen(seen []found, tree *btree.BTreeG[found], r artfork.Range, epoch uint64, limit int) []found {
	visit := func(f found) bool {
		if r.High != "" && f.key >= r.High {
			return r.Desc
		}
		if f.key < r.Low {
			return false
		}
		if f.from <= epoch && epoch < f.to {
			seen = append(seen, f)
		}
		return len(seen) < limit
	}
	switch {
	case !r.Desc:
		tree.Ascend(found{key: r.Low}, visit)
	case r.High == "":
		tree.Reverse(visit)
	default:
		tree.Descend(found{key: r.High}, visit)
	}
	return seen
}
