package table

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

const (
	wordBytes = 8
	fewItems  = 32 // not worth a pass over 256 buckets
)

// A sortItem stands for an entry of a delta. It carries some bytes of the key, so that sorting seldom
// has to fetch more.
type sortItem struct {
	word          uint64
	chunk, offset uint32
}

// sorted returns a source of the delta's entries in the order of their keys, which may be kept.
func (d *delta) sorted() source {
	items := make([]sortItem, 0, d.count)
	for chunk := range uint32(len(d.chunks)) {
		for offset := uint32(0); int(offset) < len(d.chunks[chunk]); {
			key := d.at(chunk, offset).key
			items = append(items, sortItem{wordAt(key, 0), chunk, offset})
			offset += uint32(entryHead + len(key))
		}
	}
	(&sorter{delta: d}).sort(items, 0)
	return func() (e entry, ok bool) {
		if len(items) == 0 {
			return e, false
		}
		e, items = d.at(items[0].chunk, items[0].offset), items[1:]
		return e, true
	}
}

// wordAt returns the bytes of a key from a depth on, padded with zeros.
func wordAt(key string, depth int) uint64 {
	var word [wordBytes]byte
	if len(key) >= depth+wordBytes {
		return binary.BigEndian.Uint64([]byte(key[depth : depth+wordBytes]))
	}
	copy(word[:], key[min(depth, len(key)):])
	return binary.BigEndian.Uint64(word[:])
}

// A sorter is a stable radix sort from the first byte on, which passes over the bits that all keys share.
type sorter struct {
	delta *delta
	spare []sortItem
}

func (s *sorter) key(item sortItem) string { return s.delta.at(item.chunk, item.offset).key }

func (s *sorter) compare(a, b sortItem) int { return strings.Compare(s.key(a), s.key(b)) }

// sort sorts items whose keys agree up to a depth, and whose words are from that depth.
func (s *sorter) sort(items []sortItem, depth int) {
	differ, ascending := uint64(0), true
	for i := 1; i < len(items); i++ {
		differ |= items[i].word ^ items[0].word
		ascending = ascending && items[i-1].word < items[i].word
	}
	switch {
	case ascending:
	case differ == 0 && s.deepen(items, depth+wordBytes):
		s.sort(items, depth+wordBytes)
	case differ == 0: // the keys differ only in how many zeros they end with
		slices.SortStableFunc(items, s.compare)
	case len(items) <= fewItems:
		s.sortFew(items, depth)
	default:
		start := 0
		for _, end := range s.spread(items, max(0, bits.Len64(differ)-8)) {
			if end-start > 1 {
				s.sort(items[start:end], depth)
			}
			start = end
		}
	}
}

// deepen gives the items their words from a depth, and reports whether any key goes that far.
func (s *sorter) deepen(items []sortItem, depth int) (reached bool) {
	for i := range items {
		key := s.key(items[i])
		items[i].word, reached = wordAt(key, depth), reached || len(key) > depth
	}
	return reached
}

// sortFew sorts by insertion, and then each stretch of equal words.
func (s *sorter) sortFew(items []sortItem, depth int) {
	for i := 1; i < len(items); i++ {
		moved, at := items[i], i
		for ; at > 0 && moved.word < items[at-1].word; at-- {
			items[at] = items[at-1]
		}
		items[at] = moved
	}
	for start, end := 0, 1; start < len(items); start, end = end, end+1 {
		for end < len(items) && items[end].word == items[start].word {
			end++
		}
		if end-start > 1 {
			s.sort(items[start:end], depth)
		}
	}
}

// spread orders items by the eight bits above shift, and returns where those of each value end.
func (s *sorter) spread(items []sortItem, shift int) (next [256]int) {
	for i := range items {
		next[byte(items[i].word>>shift)]++
	}
	start := 0
	for value, count := range next {
		next[value], start = start, start+count
	}
	s.spare = append(s.spare[:0], items...)
	for _, item := range s.spare {
		at := &next[byte(item.word>>shift)]
		items[*at] = item
		*at++
	}
	return next
}
