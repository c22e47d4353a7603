package engine

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/btree"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/schema"
)

// ghosts finds retained versions by the index entries that they have lost. A writer only notes the
// version; its keys are worked out and sorted when a snapshot first needs them.
type ghosts struct {
	// latest is the epoch of the last removal. Snapshots of that epoch or later need no ghosts.
	latest atomic.Uint64

	notedMu sync.Mutex
	noted   []*retained

	sortedMu sync.Mutex // taken before notedMu, and never by a writer
	sorted   []*btree.BTreeG[found]
	keys     schema.Entries
}

// ghostState says where a retained version is among the ghosts.
type ghostState struct {
	position int  // in noted
	sorted   bool // guarded by sortedMu
}

// found is a version under one of its keys.
type found struct {
	key      string
	version  *version
	from, to uint64
}

// Only one version holds a key in any epoch, so key and start tell ghosts apart.
func foundLess(a, b found) bool { return a.key < b.key || a.key == b.key && a.from < b.from }

// add notes every retained version of one row. The caller holds its lane.
func (g *ghosts) add(newest *retained, epoch uint64) {
	if newest == nil {
		return
	}
	if newest.ghost == nil {
		g.notedMu.Lock()
		for r := newest; r != nil && r.ghost == nil; r = r.older.Load() {
			r.ghost = &ghostState{position: len(g.noted)}
			g.noted = append(g.noted, r)
		}
		g.notedMu.Unlock()
	}
	if g.latest.Load() != epoch {
		g.latest.Store(epoch)
	}
}

// remove forgets versions that no snapshot sees any more.
func (g *ghosts) remove(indexes []*index, dropped []*retained) {
	if len(dropped) == 0 {
		return
	}
	g.sortedMu.Lock()
	defer g.sortedMu.Unlock()
	for _, r := range dropped {
		if r.ghost.sorted {
			g.eachKey(indexes, r, func(tree *btree.BTreeG[found], key string) {
				tree.Delete(found{key: key, from: r.from})
			})
			continue
		}
		g.notedMu.Lock()
		last := len(g.noted) - 1
		g.noted[last].ghost.position = r.ghost.position
		g.noted[r.ghost.position], g.noted[last] = g.noted[last], nil
		if g.noted = g.noted[:last]; last == 0 {
			g.noted = nil
		}
		g.notedMu.Unlock()
	}
}

func (g *ghosts) eachKey(indexes []*index, r *retained, visit func(tree *btree.BTreeG[found], key string)) {
	for i, x := range indexes {
		_ = x.Entries(&g.keys, r.version.row()) // a published row's keys are valid
		for k := range g.keys.Len() {
			visit(g.sorted[i], g.keys.At(k))
		}
	}
}

// sortNoted needs sortedMu.
func (g *ghosts) sortNoted(indexes []*index) {
	for len(g.sorted) < len(indexes) {
		g.sorted = append(g.sorted, btree.NewBTreeGOptions(foundLess, btree.Options{NoLocks: true}))
	}
	g.notedMu.Lock()
	noted := g.noted
	g.noted = nil
	g.notedMu.Unlock()
	for _, r := range noted {
		r.ghost.sorted = true
		g.eachKey(indexes, r, func(tree *btree.BTreeG[found], key string) {
			tree.Set(found{key: strings.Clone(key), version: r.version, from: r.from, to: r.to})
		})
	}
}

// ghostsAt returns the first limit ghosts in r that a snapshot sees. A ghost is noted before its entry
// goes, so a reader that looks at the index first and here second misses nothing.
func (t *Table) ghostsAt(x *index, r artfork.Range, epoch uint64, limit int) (seen []found) {
	g := &t.ghosts
	g.sortedMu.Lock()
	defer g.sortedMu.Unlock()
	g.sortNoted(t.indexes)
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
	switch tree := g.sorted[x.number]; {
	case !r.Desc:
		tree.Ascend(found{key: r.Low}, visit)
	case r.High == "":
		tree.Reverse(visit)
	default:
		tree.Descend(found{key: r.High}, visit)
	}
	return seen
}
