package engine

import (
	"slices"
	"strings"
)

// duplicates lets the rows of a transaction trade unique keys. A unique key has one entry in its index.
// While the transaction is open that entry keeps its link, since other readers need it to find the
// committed row. So any other row that takes the key is listed here, and the commit gives the entry to
// whichever row has the key in the end.
type duplicates struct {
	byKey     map[indexKey][]uint32 // the links that have taken a key, beside the one in its entry
	unchecked []indexKey            // keys that the operation under way may have put in two rows
	handovers []entry               // the links that the commit gives to such entries

	// built takes the place of byKey in an overlay that is only read. It has a map for each index, since the
	// readers of a view of the past build those side by side. Its rows may be older than a unique index.
	built []map[string][]uint32
}

type indexKey struct {
	index int
	key   string
}

func (d *duplicates) any() bool { return d.byKey != nil }

func (d *duplicates) of(index int, key string) []uint32 {
	if d.built != nil {
		return d.built[index][key]
	}
	return d.byKey[indexKey{index, key}]
}

func (d *duplicates) noteBuilt(index int, key string, link uint32) {
	if d.built[index] == nil {
		d.built[index] = map[string][]uint32{}
	}
	if links := d.built[index][key]; len(links) == 0 || links[len(links)-1] != link {
		d.built[index][strings.Clone(key)] = append(links, link)
	}
}

// noteDuplicate notes that link has taken a unique key whose entry was there already.
func (w *txTable) noteDuplicate(s *Scratch, taken entry, link uint32) {
	d, x := &w.duplicates, w.contents.indexes[taken.index]
	key := indexKey{taken.index, strings.Clone(taken.key)}
	// Links that no reader can find with the key go, or a key that is passed on and on would pile them up.
	links := slices.DeleteFunc(d.byKey[key], func(other uint32) bool {
		return !x.holds(s, w.versionAt(other, latestStep), key.key) && !w.loopFinds(s, x, key.key, other)
	})
	if link != taken.link && !slices.Contains(links, link) {
		links = append(links, link)
	}
	if d.byKey == nil {
		d.byKey = map[indexKey][]uint32{}
	}
	d.byKey[key] = links
	d.unchecked = append(d.unchecked, key)
}

// noteDuplicatesBeneath notes the unique keys that a write in an overlay has gained, and that a row from
// beneath has too.
func (w *txTable) noteDuplicatesBeneath(s *Scratch) {
	for i := range s.moves {
		m := &s.moves[i]
		x := w.contents.indexes[m.index]
		if !x.Unique {
			continue
		}
		for _, k := range m.gained {
			if _, v := w.lookupBeneath(s, x, k.key, latestStep); v != nil {
				w.duplicates.unchecked = append(w.duplicates.unchecked, indexKey{m.index, strings.Clone(k.key)})
			}
		}
	}
}

// loopFinds reports whether an open loop sees a version of link that has a key.
func (w *txTable) loopFinds(s *Scratch, x *tableIndex, key string, link uint32) bool {
	return slices.ContainsFunc(w.writes.loops, func(step uint64) bool { return x.holds(s, w.versionAt(link, step), key) })
}

// checkUnique fails if one of the unchecked keys, from the given position on, is in more rows than allowed.
func (w *txTable) checkUnique(s *Scratch, from, allowed int) error {
	for _, k := range w.duplicates.unchecked[from:] {
		x, rows := w.contents.indexes[k.index], 0
		links := slices.Clip(w.duplicates.byKey[k])
		if first, ok := x.entryOf(k.key); ok {
			links = append(links, first)
		}
		if w.overlay != nil {
			if link, v := w.lookupBeneath(s, x, k.key, latestStep); v != nil && !slices.Contains(links, link) {
				rows++
			}
		}
		for _, link := range links {
			if x.holds(s, w.versionAt(link, latestStep), k.key) {
				rows++
			}
		}
		if rows > allowed {
			return w.table.duplicate(&x.keyPlan, k.key)
		}
	}
	return nil
}

func (d *duplicates) findHandovers(s *Scratch, w *txTable) {
	for k, links := range d.byKey {
		for _, link := range links {
			if w.contents.indexes[k.index].holds(s, w.versionAt(link, latestStep), k.key) {
				d.handovers = append(d.handovers, entry{k.index, k.key, link})
			}
		}
	}
}
