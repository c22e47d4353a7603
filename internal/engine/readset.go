package engine

import (
	"strings"
	"sync"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
)

// A read is one range of an index that a function or a watch depends on.
type read struct {
	table     *Table
	index     int
	whole     artfork.Range // as the query gave it
	low, high string        // as far as it was read; high is left out, and never empty
	countOnly bool          // only the number of rows was looked at
	since     *snapshot     // on which it was read
	history   bool          // it is a row's history, which grows even if the row comes and goes again
}

func newRead(t *Table, index int, whole artfork.Range) read {
	return read{table: t, index: index, whole: whole, low: whole.Low, high: upperEnd(whole.High)}
}

func tableRead(t *Table) read { return newRead(t, 0, artfork.Range{}) }

func spanReads(t *Table, span *Span) []read {
	reads := make([]read, span.partCount())
	for i := range reads {
		part := span.part(i)
		reads[i] = newRead(t, span.Index, rangeOf(t.plan.Indexes[span.Index], &part))
	}
	return reads
}

// differs reports whether the read would give anything else on a later snapshot.
func (r *read) differs(s *Scratch, now *snapshot) bool {
	x, then := r.table.plan.Indexes[r.index], r.since
	switch {
	case then == now:
		return false
	case r.countOnly:
		return then.rows != now.rows
	case r.history:
		return r.table.rowChangedAfter(r.low, then.revision)
	case r.index == 0 && r.low == "" && r.high == pastEveryKey:
		return true // a table gets another snapshot only after a commit
	case x.Unique && r.high == justAfter(r.low):
		return then.lookup(s, r.index, r.low).row() != now.lookup(s, r.index, r.low).row()
	}
	span := Span{Index: r.index, Bounds: keyplan.Bounds{Low: r.low}}
	if r.high != pastEveryKey {
		span.Bounds.High = r.high
	}
	then.shareIfHeld()
	a := then.source().open(&span, false, 0)
	defer a.Close()
	now.shareIfHeld()
	b := now.source().open(&span, false, 0)
	defer b.Close()
	var old, current []string
	for {
		if len(old) == 0 {
			old = a.Next()
		}
		if len(current) == 0 {
			current = b.Next()
		}
		if len(old) == 0 || len(current) == 0 {
			return len(old) != len(current)
		}
		if old[0] != current[0] {
			return true
		}
		old, current = old[1:], current[1:]
	}
}

// A readSet is all that Await's function has read. Its methods do nothing on nil, which other views have.
type readSet struct {
	mu    sync.Mutex // a view may be shared between goroutines
	reads []read
}

func (rs *readSet) note(reads ...read) (first int) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.reads = append(rs.reads, reads...)
	return len(rs.reads) - len(reads)
}

func (rs *readSet) noteKey(t *Table, index int, key string) {
	if rs != nil {
		high := justAfter(key)
		rs.note(newRead(t, index, artfork.Range{Low: high[:len(key)], High: high}))
	}
}

func (rs *readSet) noteHistory(t *Table, key string) {
	if rs != nil {
		r := newRead(t, 0, keyRange(strings.Clone(key)))
		r.history = true
		rs.note(r)
	}
}

func (rs *readSet) noteTable(t *Table, countOnly bool) {
	if rs != nil {
		r := tableRead(t)
		r.countOnly = countOnly
		rs.note(r)
	}
}

// A notedSpan is the reads of one run of a query, which shrink if it stops early.
type notedSpan struct {
	set        *readSet
	first, end int
	table      *Table
	span       Span
	desc       bool
}

func (rs *readSet) noteQuery(q *Query) *notedSpan {
	n := &notedSpan{set: rs, table: q.Table(), span: q.span(), desc: q.desc}
	reads := spanReads(n.table, &n.span)
	n.first = rs.note(reads...)
	n.end = n.first + len(reads)
	// On a slice, a row behind After leaves the query by gaining an entry before it.
	if after := q.start(); after != nil && !q.Index().Multi {
		n.cut(after.key, !q.desc, false)
	}
	return n
}

// stopAt keeps what was read up to a row and with it, or nothing if row is "".
func (n *notedSpan) stopAt(s *Scratch, row string) {
	if row == "" {
		n.each(func(r *read) { r.high = r.low })
		return
	}
	key, _ := n.table.placeOf(s, &n.span, row)
	n.cut(strings.Clone(key), n.desc, true)
}

// stopBelow keeps the keys below high, or all if that is "". It does nothing on nil.
func (n *notedSpan) stopBelow(high string) {
	if n != nil {
		n.each(func(r *read) { r.high = min(r.high, upperEnd(high)) })
	}
}

// cut keeps what an ascending walk meets after key, or else before it, and the key itself if told to.
func (n *notedSpan) cut(key string, after, withKey bool) {
	edge := key
	if after != withKey {
		edge = justAfter(key)
	}
	at, inside := n.span.find(key)
	part := -1
	n.each(func(r *read) {
		switch part++; {
		case part != at || !inside:
			if (part < at) == after {
				r.high = r.low
			}
		case after:
			r.low = max(r.low, edge)
		default:
			r.high = min(r.high, edge)
		}
	})
}

func (n *notedSpan) each(change func(*read)) {
	n.set.mu.Lock()
	defer n.set.mu.Unlock()
	for i := n.first; i < n.end; i++ {
		change(&n.set.reads[i])
	}
}
