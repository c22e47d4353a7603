package engine

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/artfork"
)

// A ghost is a retained version that may have lost index entries, so that a snapshot has to find it
// some other way.
type ghost struct {
	version  atomic.Pointer[version] // nil once no snapshot sees it
	from, to uint64                  // as in retained
	noted    uint64                  // the epoch in which its entries began to go
}

// ghosts finds them by key. A write only notes its ghost. The notes are sorted into runs when a snapshot
// needs them or when a batch is full, so no call pays for more than a batch. A snapshot needs only what
// was noted after its epoch, so a short query neither sorts nor walks the ghosts of an old view.
type ghosts struct {
	lastMove []atomic.Uint64 // by index: the last epoch in which a row may have let go of an entry
	backlog  atomic.Bool     // a batch is waiting to be sorted

	notesMu sync.Mutex // taken last, since writers take it under a lane
	notes   []*ghost   // not sorted yet, oldest first
	alive   int        // among the notes and runs

	runsMu  sync.Mutex  // held while notes are on their way into a run, so that no reader misses them
	runs    []*ghostRun // replaced whole, so a reader may use it without the lock
	merging bool        // a goroutine is merging large runs
}

// ghostBatch is how many ghosts a reader or writer sorts or merges at a time.
const ghostBatch = 1024

// add notes every retained version of one row. The caller holds its lane.
func (g *ghosts) add(newest *retained, epoch uint64) {
	if newest == nil || newest.ghost != nil {
		return
	}
	g.notesMu.Lock()
	defer g.notesMu.Unlock()
	for r := newest; r != nil && r.ghost == nil; r = r.older.Load() {
		r.ghost = &ghost{from: r.from, to: r.to, noted: epoch}
		r.ghost.version.Store(r.version)
		g.notes = append(g.notes, r.ghost)
		g.alive++
	}
	if len(g.notes) >= ghostBatch {
		g.backlog.Store(true)
	}
}

// noteMoves follows add, and marks the indexes in which the change may take entries from the row.
func (g *ghosts) noteMoves(indexes []*tableIndex, change *rowChange, epoch uint64) {
	for i, x := range indexes {
		if g.lastMove[i].Load() != epoch && (change.after == nil || i > 0 && !x.SameFields(change.before.row(), change.after.row())) {
			g.lastMove[i].Store(epoch)
		}
	}
}

// forget is told how many ghosts have lost their version.
func (g *ghosts) forget(dropped int) {
	if dropped == 0 {
		return
	}
	g.runsMu.Lock()
	defer g.runsMu.Unlock()
	g.notesMu.Lock()
	g.alive -= dropped
	if g.alive == 0 {
		g.notes, g.runs = nil, nil
	}
	g.notesMu.Unlock()
	g.mergeRuns()
}

// takeNotes removes a batch of the newest notes, of those made after an epoch.
func (g *ghosts) takeNotes(after uint64) []*ghost {
	g.notesMu.Lock()
	defer g.notesMu.Unlock()
	first := sort.Search(len(g.notes), func(i int) bool { return g.notes[i].noted > after })
	first = max(first, len(g.notes)-ghostBatch)
	taken := slices.Clone(g.notes[first:])
	g.notes = slices.Delete(g.notes, first, len(g.notes))
	g.backlog.Store(len(g.notes) >= ghostBatch)
	return taken
}

// sortBacklog is a writer's share of the sorting.
func (g *ghosts) sortBacklog(indexes []*tableIndex) {
	for g.backlog.Load() {
		g.runsMu.Lock()
		g.addRun(newGhostRun(indexes, g.takeNotes(0)))
		g.runsMu.Unlock()
	}
}

// sortedAfter returns runs that have every ghost noted after an epoch.
func (g *ghosts) sortedAfter(indexes []*tableIndex, epoch uint64) []*ghostRun {
	g.runsMu.Lock()
	defer g.runsMu.Unlock()
	for {
		taken := g.takeNotes(epoch)
		g.addRun(newGhostRun(indexes, taken))
		if len(taken) < ghostBatch {
			return g.runs
		}
	}
}

// addRun needs runsMu.
func (g *ghosts) addRun(run *ghostRun) {
	if run != nil {
		g.runs = append(slices.Clip(g.runs), run)
		g.mergeRuns()
	}
}

// mergeRuns keeps the runs few and mostly alive. It merges small ones at once, and leaves large ones to a
// goroutine that ends when they are done. It needs runsMu.
func (g *ghosts) mergeRuns() {
	for n := len(g.runs); n >= 2; n = len(g.runs) {
		older, newer := g.runs[n-2], g.runs[n-1]
		if older.size > 2*newer.size || older.size+newer.size > ghostBatch {
			break
		}
		g.replace(g.runs[n-2:], mergeGhostRuns(g.runs[n-2:]))
	}
	if !g.merging && len(g.runs) > 0 && g.nextMerge() != nil {
		g.merging = true
		go g.mergeLargeRuns()
	}
}

func (g *ghosts) mergeLargeRuns() {
	g.runsMu.Lock()
	defer g.runsMu.Unlock()
	for runs := g.nextMerge(); runs != nil; runs = g.nextMerge() {
		g.runsMu.Unlock()
		merged := mergeGhostRuns(runs)
		g.runsMu.Lock()
		g.replace(runs, merged)
	}
	g.merging = false
}

// nextMerge picks every run if most of their ghosts are dead, and otherwise the smallest neighbours of
// which the older is not much the larger. It needs runsMu.
func (g *ghosts) nextMerge() (runs []*ghostRun) {
	total, smallest := 0, 0
	for i, run := range g.runs {
		total += run.size
		if i == 0 || g.runs[i-1].size > 2*run.size {
			continue
		}
		if size := g.runs[i-1].size + run.size; runs == nil || size < smallest {
			runs, smallest = g.runs[i-1:i+1], size
		}
	}
	g.notesMu.Lock()
	defer g.notesMu.Unlock()
	if total > 2*g.alive+ghostBatch {
		return g.runs
	}
	return runs
}

// replace puts merged, which may be nil, in the place of some neighbouring runs. If another merge has
// taken any of them meanwhile, it does nothing.
func (g *ghosts) replace(old []*ghostRun, merged *ghostRun) {
	at := slices.Index(g.runs, old[0])
	if at < 0 || at+len(old) > len(g.runs) || !slices.Equal(g.runs[at:at+len(old)], old) {
		return
	}
	runs := slices.Clone(g.runs[:at])
	if merged != nil {
		runs = append(runs, merged)
	}
	g.runs = append(runs, g.runs[at+len(old):]...)
}

// hasGhosts reports whether any version that the snapshot sees may have lost an entry of an index. A ghost is
// noted before its entry goes, so a reader that looks at the index first and here second misses nothing.
func (snap *snapshot) hasGhosts(index int) bool {
	return snap.contents.ghosts.lastMove[index].Load() > snap.epoch
}

// A sighting is a version under one of its keys.
type sighting struct {
	key     string
	version *version
}

// ghostsIn returns the first limit ghosts in r that the snapshot sees.
func (snap *snapshot) ghostsIn(index int, r artfork.Range, limit int) (seen []sighting) {
	c := snap.contents
	for _, run := range c.ghosts.sortedAfter(c.indexes, snap.epoch) {
		if run.latest > snap.epoch {
			seen = appendSeen(seen, run.byIndex[index], r, snap.epoch, len(seen)+limit)
		}
	}
	sortSightings(seen, r.Desc)
	return seen[:min(len(seen), limit)]
}

func sortSightings(seen []sighting, desc bool) {
	slices.SortFunc(seen, func(a, b sighting) int {
		if desc {
			a, b = b, a
		}
		return strings.Compare(a.key, b.key)
	})
}
