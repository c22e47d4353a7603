package engine

import (
	"math"
	"math/bits"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/wal/borrow"
)

// Counts and combined queries read long runs of links, and in a tree each link costs about a cache miss. So a
// snapshot whose readers have scanned an index twice over copies it into arrays, from which a link costs next to
// nothing. Those readers do the copying, each for as many entries as it scans, so none of them stalls, and a table
// that is written often never starts. Writers know nothing of a listing: it goes with its snapshot. In a small
// table, where the tree is a large part of a scan's cost, walks that want rows make and use listings too.

// A listing is the entries of one index that one snapshot sees. Once it is complete it never changes.
type listing struct {
	links []uint32
	// values has each distinct key, without the primary key that ends an entry of a non-unique index. In place
	// of a link, it has the position of its first entry.
	values artfork.Batch
	words  []uint64 // the first 8 bytes of each value, which are quicker to search

	complete atomic.Bool
	building sync.Mutex
	scanned  int    // entries that readers have taken from the tree
	entries  int    // of the tree
	next     string // the key from which to go on
}

const (
	// worthListing is how many entries a cursor scans before they count. Short reads would gain nothing, and must
	// share no counter.
	worthListing = 64
	// entriesPerSeek is how many entries of a tree cost as much as finding the first.
	entriesPerSeek = 16
	// listedPerWork is how many entries of a listing cost as much as one of a tree.
	listedPerWork = 16
)

// listed returns the complete listing of an index, or nil.
func (s *source) listed(index int) *listing {
	if s.hasLinks() {
		if all := s.snapshot.listings.Load(); all != nil && (*all)[index].complete.Load() {
			return &(*all)[index]
		}
	}
	return nil
}

// listingState is what a cursor knows of listings.
type listingState struct {
	fromListing []uint32 // unless it is empty, what is left of the part; rest is then out of date
	lastValue   int      // at which the last search of a listing ended
	unnoted     int      // entries from the tree that no listing has been told of
}

// noteBatch is noteScanned for a walk. In a large table the rows cost far more than the tree, and a listing would take
// much memory. So there it counts only for a walk that wants links.
func (c *Cursor) noteBatch() {
	switch snap := c.snapshot; {
	case c.byLink:
		c.noteScanned(len(c.links))
	case !c.hasLinks() || c.contents.isLarge() || !c.atEveryEntry():
	// A snapshot that the next write will outdate pays only for this counter.
	case snap.rowsScanned.Load() > int64(snap.rows) || snap.rowsScanned.Add(int64(len(c.rows))) > int64(snap.rows):
		c.noteScanned(len(c.rows))
	}
}

// noteScanned follows a batch that a listing could have given.
func (c *Cursor) noteScanned(entries int) {
	snap := c.snapshot
	if c.unnoted += entriesPerSeek + entries; c.unnoted < worthListing || !c.hasLinks() || !snap.fresh() {
		return
	}
	entries, c.unnoted = c.unnoted, 0
	if snap.listings.Load() == nil {
		snap.listings.CompareAndSwap(nil, new(make([]listing, len(c.contents.indexes))))
	}
	l := &(*snap.listings.Load())[c.index.number]
	if !l.building.TryLock() {
		return
	}
	defer l.building.Unlock()
	if l.scanned == 0 {
		l.entries = c.index.ordered.Len()
	}
	// A batch has 32 bits for the end of a key.
	if l.scanned += entries; l.scanned > 2*l.entries && !l.complete.Load() && len(l.values.Keys) < math.MaxInt32/2 {
		reader := c.share().open(&Span{Index: c.index.number}, false, 0)
		defer reader.Close()
		l.extend(reader, entries)
	}
}

// extend copies some more entries, unless keys are on the move.
func (l *listing) extend(c *Cursor, entries int) {
	if !c.scanTrusted(artfork.Range{Low: l.next}, entries, true) {
		return
	}
	for i, v := range c.versions {
		if v == nil {
			continue
		}
		// In a non-unique index, no value starts another.
		if key, n := c.key(i), len(l.values.Links); c.index.Unique || n == 0 || !strings.HasPrefix(key, l.value(n-1)) {
			if !c.index.Unique {
				primary, _ := c.scratch.primaryKey(c.contents.table, v.row())
				key = key[:len(key)-len(primary)]
			}
			l.values.Add(key, uint32(len(l.links)))
			l.words = append(l.words, firstWord(key))
		}
		l.links = append(l.links, c.batch.Links[i])
	}
	if len(c.versions) == entries {
		l.next = justAfter(c.key(entries - 1))
	} else {
		l.complete.Store(true)
	}
}

func (l *listing) value(i int) string { return borrow.String(l.values.Key(i)) }

// start returns the position of the first entry of a value, which may be the one past the last.
func (l *listing) start(value int) int {
	if value == len(l.values.Links) {
		return len(l.links)
	}
	return int(l.values.Links[value])
}

func firstWord(key string) uint64 { return wordOf(key[:min(len(key), 8)]) }

// valuesBelow looks just after a guess first, since the keys that a join seeks often ascend.
func (l *listing) valuesBelow(key string, guess int) int {
	const near = 16
	low, high, word := guess, len(l.words), firstWord(key)
	if guess <= 0 || guess > high || guess+near < high && l.words[guess+near] < word || l.value(guess-1) >= key {
		low = wordsBelow(l.words, word)
	}
	for step := 1; step <= 256 && low+step <= high; step *= 4 {
		if l.value(low+step-1) >= key {
			high = low + step - 1
			break
		}
		low += step
	}
	return low + sort.Search(high-low, func(i int) bool { return l.value(low+i) >= key })
}

// wordsBelow is a binary search with no branch that is hard to predict.
func wordsBelow(words []uint64, word uint64) (below int) {
	for left := len(words); left > 0; left /= 2 {
		_, isBelow := bits.Sub64(words[below+(left-1)/2], word, 0)
		below += (left + 1) / 2 & -int(isBelow)
	}
	return below
}

// entriesBelow returns the position of a key, which may lie among the entries of one value.
func (l *listing) entriesBelow(c *Cursor, key string) int {
	next := l.valuesBelow(key, c.lastValue)
	c.lastValue = next
	if next == 0 || c.index.Unique || !strings.HasPrefix(key, l.value(next-1)) {
		return l.start(next)
	}
	first, sought := l.start(next-1), key[len(l.value(next-1)):]
	return first + sort.Search(l.start(next)-first, func(i int) bool {
		primary, _ := c.scratch.primaryKey(c.contents.table, c.snapshot.versionAt(l.links[first+i]).row())
		return primary >= sought
	})
}

// findListed has the rest of the part come from a listing, if there is one and the walk needs no keys.
func (c *Cursor) findListed() bool {
	l := c.listed(c.index.number)
	if l == nil || !c.atEveryEntry() && !c.hasAllLinks {
		return false
	}
	low, high := l.entriesBelow(c, c.rest.Low), len(l.links)
	if c.rest.High != "" {
		high = max(low, l.entriesBelow(c, c.rest.High))
	}
	c.fromListing = l.links[low:high]
	return true
}

// readListed is readBatch after findListed.
func (c *Cursor) readListed() {
	var links []uint32
	if n, left := min(c.size, len(c.fromListing)), c.fromListing; c.desc {
		c.fromListing, links = left[:len(left)-n], left[len(left)-n:]
	} else {
		links, c.fromListing = left[:n], left[n:]
	}
	c.inPart, c.size, c.work = len(c.fromListing) > 0, min(4*c.size, maxBatch), c.work+len(links)/listedPerWork
	if c.links = append(c.links, links...); c.desc {
		slices.Reverse(c.links)
	}
	if c.notesLinks {
		c.links = slices.DeleteFunc(c.links, func(link uint32) bool { return !c.met.add(link) })
	}
	if !c.byLink {
		c.batch.Links, c.links = c.links, c.batch.Links[:0]
		c.loadSeen()
		c.takeRows()
	}
}
