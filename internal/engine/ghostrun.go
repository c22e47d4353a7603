package engine

import (
	"slices"
	"sort"
	"strings"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
)

// A ghostRun is ghosts that were noted at about the same time, sorted by each of their keys. It never changes.
type ghostRun struct {
	latest  uint64 // the epoch of its last note
	size    int
	byIndex [][]keyedGhost
}

type keyedGhost struct {
	key string
	*ghost
}

// newGhostRun returns nil if none of the ghosts is alive.
func newGhostRun(indexes []*tableIndex, notes []*ghost) *ghostRun {
	if len(notes) == 0 {
		return nil
	}
	run := &ghostRun{latest: notes[len(notes)-1].noted, byIndex: make([][]keyedGhost, len(indexes))}
	var keys keyplan.Entries
	for i, x := range indexes {
		// A builder never changes what it has written, so the keys can share its few buffers.
		var text strings.Builder
		sorted := make([]keyedGhost, 0, len(notes))
		for _, g := range notes {
			v := g.version.Load()
			if v == nil {
				continue
			}
			_ = x.Entries(&keys, v.row()) // a published row's keys are valid
			for k := range keys.Len() {
				start := text.Len()
				text.WriteString(keys.At(k))
				sorted = append(sorted, keyedGhost{text.String()[start:], g})
			}
		}
		slices.SortFunc(sorted, func(a, b keyedGhost) int { return strings.Compare(a.key, b.key) })
		run.byIndex[i] = sorted
	}
	return run.unlessEmpty()
}

// unlessEmpty counts the ghosts by their primary keys, of which each has one.
func (run *ghostRun) unlessEmpty() *ghostRun {
	run.size = len(run.byIndex[0])
	if run.size == 0 {
		return nil
	}
	return run
}

// mergeGhostRuns leaves out the dead ghosts, and returns nil if that is all of them.
func mergeGhostRuns(runs []*ghostRun) *ghostRun {
	merged := &ghostRun{byIndex: make([][]keyedGhost, len(runs[0].byIndex))}
	for _, run := range runs {
		merged.latest = max(merged.latest, run.latest)
	}
	for i := range merged.byIndex {
		merged.byIndex[i] = mergeKeys(runs, i)
	}
	return merged.unlessEmpty()
}

func mergeKeys(runs []*ghostRun, index int) []keyedGhost {
	var a, b []keyedGhost
	switch len(runs) {
	case 1:
		a = runs[0].byIndex[index]
	case 2:
		a, b = runs[0].byIndex[index], runs[1].byIndex[index]
	default:
		a, b = mergeKeys(runs[:len(runs)/2], index), mergeKeys(runs[len(runs)/2:], index)
	}
	merged := make([]keyedGhost, 0, len(a)+len(b))
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].key < a[0].key {
			a, b = b, a
		}
		if a[0].version.Load() != nil {
			merged = append(merged, a[0])
		}
		a = a[1:]
	}
	if len(merged) < cap(merged)/2 {
		return slices.Clone(merged)
	}
	return merged
}

// appendSeen adds the ghosts in r that a snapshot at the epoch sees, in r's order, until seen has limit.
func appendSeen(seen []sighting, sorted []keyedGhost, r artfork.Range, epoch uint64, limit int) []sighting {
	from := func(key string) int {
		return sort.Search(len(sorted), func(i int) bool { return sorted[i].key >= key })
	}
	sorted = sorted[from(r.Low):]
	if r.High != "" {
		sorted = sorted[:from(r.High)]
	}
	for i := 0; i < len(sorted) && len(seen) < limit; i++ {
		g := sorted[i]
		if r.Desc {
			g = sorted[len(sorted)-1-i]
		}
		// The version is gone only if the reader's view was closed under it.
		if v := g.version.Load(); v != nil && g.from <= epoch && epoch < g.to {
			seen = append(seen, sighting{g.key, v})
		}
	}
	return seen
}
