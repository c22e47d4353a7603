package engine

import (
	"slices"
	"strings"
)

// rivals lets the rows of a transaction trade unique keys. A key has one entry, which keeps its link
// until the commit, so any other row that takes the key is noted here.
type rivals struct {
	byKey     map[indexKey][]uint32
	contested []indexKey // keys that the operation under way has to check
	handovers []entry    // the links that the commit gives to such entries
}

type indexKey struct {
	index int
	key   string
}

func (r *rivals) any() bool { return r.byKey != nil }

func (r *rivals) of(index int, key string) []uint32 { return r.byKey[indexKey{index, key}] }

// contest notes that link has taken a unique key whose entry was there already.
func (w *txTable) contest(s *Scratch, taken entry, link uint32) {
	r, x := &w.rivals, w.contents.indexes[taken.index]
	key := indexKey{taken.index, strings.Clone(taken.key)}
	// Those that no reader can find with the key go, or a key that is passed on and on would pile them up.
	links := slices.DeleteFunc(r.byKey[key], func(rival uint32) bool {
		holdsAt := func(step uint64) bool { return x.holds(s, w.versionAt(rival, step), key.key) }
		return !holdsAt(latestStep) && !slices.ContainsFunc(w.writes.loops, holdsAt)
	})
	if link != taken.link && !slices.Contains(links, link) {
		links = append(links, link)
	}
	if r.byKey == nil {
		r.byKey = map[indexKey][]uint32{}
	}
	r.byKey[key] = links
	r.contested = append(r.contested, key)
}

// checkContested fails if a key, of those contested from the given position on, is in more rows than
// allowed.
func (w *txTable) checkContested(s *Scratch, from, allowed int) error {
	for _, contested := range w.rivals.contested[from:] {
		x, rows := w.contents.indexes[contested.index], 0
		first, _ := x.entries.Get(contested.key)
		for _, link := range append([]uint32{first}, w.rivals.byKey[contested]...) {
			if x.holds(s, w.versionAt(link, latestStep), contested.key) {
				rows++
			}
		}
		if rows > allowed {
			return w.table.duplicate(&x.keyPlan, contested.key)
		}
	}
	return nil
}

func (r *rivals) findHandovers(s *Scratch, w *txTable) {
	for contested, links := range r.byKey {
		for _, link := range links {
			if w.contents.indexes[contested.index].holds(s, w.versionAt(link, latestStep), contested.key) {
				r.handovers = append(r.handovers, entry{contested.index, contested.key, link})
			}
		}
	}
}
