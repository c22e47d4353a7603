package table

import (
	"cmp"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/borrow"
)

// A source gives entries in the order of their keys. A key is good until the next call.
type source func() (e entry, ok bool)

// A cursor stands at an entry of a source.
type cursor struct {
	entry
	word uint64 // the start of the key, which settles most comparisons
	next source
}

func (c *cursor) advance() (ok bool) {
	c.entry, ok = c.next()
	c.word = wordAt(c.key, 0)
	return ok
}

func (c *cursor) before(other *cursor) bool {
	return c.word < other.word || c.word == other.word && c.key < other.key
}

// A merger adds up the changes to an index, key by key in ascending order. The addition and the
// removal of one key at one link cancel out, so it does not matter which came first. That is what lets
// a checkpoint work through the links in steps, while a unique key moves from one step's row to another's.
type merger struct {
	heap  []*cursor // the least key first
	files []*format.StreamReader
	pace  pacer

	// The key that next has reached, which is good until its next call, and the links that lose and gain it.
	key            string
	removed, added []uint32
	keyBytes       []byte
	err            error
}

// newMerger merges files of changes, and a delta unless that is nil. The caller closes it.
func (r Reader) newMerger(h format.Header, files []format.File, newest *delta) *merger {
	m := &merger{pace: pacer{tick: r.Tick}}
	for _, f := range files {
		in, err := r.OpenStream(f, h)
		if err != nil {
			m.err = err
			return m
		}
		m.files = append(m.files, in)
		run := &format.RunReader{StreamReader: in}
		m.join(func() (e entry, ok bool) {
			e.key, e.link, e.removed, ok = run.NextChange()
			if !ok {
				m.err = cmp.Or(m.err, run.Err())
			}
			return e, ok
		})
	}
	if newest != nil {
		m.join(newest.sorted())
	}
	for i := len(m.heap) / 2; i >= 0; i-- {
		m.sink(i)
	}
	return m
}

func (m *merger) close() {
	for _, in := range m.files {
		in.Close()
	}
}

func (m *merger) join(s source) {
	if c := (&cursor{next: s}); c.advance() {
		m.heap = append(m.heap, c)
	}
}

// sink moves a cursor down the heap to its place.
func (m *merger) sink(at int) {
	for heap := m.heap; ; {
		child := 2*at + 1
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if child >= len(heap) || !heap[child].before(heap[at]) {
			return
		}
		heap[at], heap[child], at = heap[child], heap[at], child
	}
}

// next moves on to the next key whose changes do not cancel out. After the last, check err.
func (m *merger) next() bool {
	for len(m.heap) > 0 && m.err == nil {
		m.keyBytes = append(m.keyBytes[:0], m.heap[0].key...)
		m.key, m.removed, m.added = borrow.String(m.keyBytes), m.removed[:0], m.added[:0]
		for word := m.heap[0].word; len(m.heap) > 0 && m.heap[0].word == word && m.heap[0].key == m.key; {
			m.takeLeast()
		}
		if len(m.removed) > 0 && len(m.added) > 0 {
			m.cancel()
		}
		if err := m.pace.step(); err != nil {
			m.err = err
		}
		if len(m.removed)+len(m.added) > 0 {
			return m.err == nil
		}
	}
	return false
}

func (m *merger) takeLeast() {
	least := m.heap[0]
	if least.removed {
		m.removed = append(m.removed, least.link)
	} else {
		m.added = append(m.added, least.link)
	}
	if last := len(m.heap) - 1; !least.advance() {
		m.heap[0], m.heap = m.heap[last], m.heap[:last]
	}
	m.sink(0)
}

// cancel takes out each pair of a removal and an addition at one link.
func (m *merger) cancel() {
	slices.Sort(m.removed)
	slices.Sort(m.added)
	removed, added := m.removed, m.added
	m.removed, m.added = removed[:0], added[:0]
	for len(removed) > 0 && len(added) > 0 {
		switch {
		case removed[0] < added[0]:
			m.removed, removed = append(m.removed, removed[0]), removed[1:]
		case removed[0] > added[0]:
			m.added, added = append(m.added, added[0]), added[1:]
		default:
			removed, added = removed[1:], added[1:]
		}
	}
	m.removed, m.added = append(m.removed, removed...), append(m.added, added...)
}
