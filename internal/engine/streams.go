package engine

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/internal/prefetch"
	"github.com/worktable/worktable/wal/borrow"
)

// A rowStream gives a walk its rows, some at a time, and none at the end. The slice is good until the next call.
type rowStream interface{ Next() []string }

// An orderedStream gives the rows of a combined query in the order of its index. It walks that index and filters
// what it meets, while the operands are collected side by side. Once one of those is complete, and the walk has
// cost what sorting that one would, it sorts the rows that are left instead.
type orderedStream struct {
	*evaluation
	query Query
	span  Span
	rows  *rowIDs
	want  int // how many more rows the query needs at most
	filter
	room [4]*rowSet // for that

	cursor   *Cursor // nil until the walk begins
	share    int     // of work that each operand gets next
	walked   int     // the work of the cursor
	met      int     // and the rows that it has given
	smallest *rowSet
	given    idSet
	// wasShort says whether the last walk of an index ended with its first batch. It outlives a run, as a guess.
	wasShort [32]bool

	isSorted bool
	sorted   []placedID
	keys     []byte // that those lie in
	ids      []uint32
	out      []string
}

type placedID struct {
	key string
	id  uint32
}

// start readies f, which is the evaluation's own stream or a new one.
func (f *orderedStream) start(e *evaluation, q *Query, want int) {
	f.evaluation, f.query, f.span, f.rows, f.want, f.share = e, *q, q.span(), e.rowsOf(q.Table()), want, leastWork
	f.filter = e.filterOf(&f.query, filter{all: f.room[:0]})
}

// keptSorted bounds the buffers that a pooled stream keeps.
const keptSorted = 1 << 14

func (f *orderedStream) reset() {
	if cap(f.sorted) > keptSorted {
		f.sorted, f.keys = nil, nil
	}
	f.given.reset()
	clear(f.out)
	*f = orderedStream{given: f.given, wasShort: f.wasShort, sorted: f.sorted[:0], keys: f.keys[:0], ids: f.ids[:0], out: f.out[:0]}
}

func (f *orderedStream) Next() []string {
	clear(f.out)
	f.out = f.out[:0]
	for len(f.out) == 0 && !f.isSorted {
		if f.shouldSort() {
			f.sort()
			break
		}
		if f.cursor == nil {
			f.openCursor(f.spanToWalk())
		}
		if f.cursor.exhausted() {
			return nil
		}
		f.walkOn()
	}
	if f.isSorted {
		f.ids = f.ids[:0]
		for _, next := range f.sorted[f.share:][:min(len(f.sorted)-f.share, maxBatch)] {
			f.ids = append(f.ids, next.id)
		}
		f.share += len(f.ids)
		f.out = f.rows.appendRows(f.out, f.ids)
	}
	return f.out
}

// spanToWalk returns the query's span, unless that is the whole table in the order of the primary key, and an
// operand is one value of an index. Its entries are fewer, and in the same order: start, and then the primary key.
func (f *orderedStream) spanToWalk() (span *Span, start string) {
	if f.span.Index == 0 && f.query.isWholeTable() && f.query.refined().origin == nil {
		for _, s := range f.all {
			if operand, ok := s.selector.(*spanSelector); ok && operand.span.Parts == nil {
				if start, ok := operand.query.Index().OneValue(&operand.span.Bounds); ok {
					return &operand.span, start
				}
			}
		}
	}
	return &f.span, ""
}

// openCursor begins a walk of a span whose keys are start, and then those of the query's index.
func (f *orderedStream) openCursor(span *Span, start string) {
	f.cursor = f.open(f.rows, span, f.query.desc)
	if after := f.query.start(); after != nil {
		behind := *after
		behind.key = start + after.key
		f.cursor.startBehind(behind)
	}
}

// walkOn filters the next rows of the index. Its batches grow with the work so far.
func (f *orderedStream) walkOn() {
	before := f.work
	size := f.met
	if f.want != Unlimited { // the last batch would mostly be wasted
		size = min(size, maxBatch)
	}
	ids := f.next(f.rows, f.cursor, size)
	if f.walked == 0 {
		f.wasShort[f.guessSlot()] = f.cursor.exhausted()
	}
	f.walked, f.met = f.walked+f.work-before, f.met+len(ids)
	f.ids = f.ids[:0]
	for _, id := range f.apply(f.rows, ids, nil) {
		if f.given.add(id) { // Of may have begun the walk again
			f.ids = append(f.ids, id)
		}
	}
	f.out = f.rows.appendRows(f.out, f.ids)
	f.share, f.want = max(f.work-before, leastWork), f.want-len(f.ids)
}

func (f *orderedStream) guessSlot() int {
	return (7*f.query.Table().number + f.span.Index) % len(f.wasShort)
}

// shouldSort gives the operands their share of the race, and says whether walking has lost it.
func (f *orderedStream) shouldSort() bool {
	if f.cursor != nil && f.cursor.exhausted() {
		return false
	}
	if f.cursor == nil && !f.query.canWalk() {
		for f.smallest == nil {
			f.smallest = f.race(maxBatch)
		}
		return true
	}
	if f.cursor == nil && f.query.refined().origin == nil && f.wasShort[f.guessSlot()] {
		return false // the walk goes first, and then no operand may have to be read at all
	}
	if f.smallest == nil {
		f.smallest = f.race(f.share)
		f.leapToReferrers()
		if f.smallest != nil && f.smallest.size() > leastWork {
			f.collect(f.smallest.size()) // a fraction of what sorting it would cost, for a chance to sort fewer
		}
	}
	if f.smallest == nil {
		return false
	}
	if merged := f.merge(); merged != nil {
		f.smallest = merged
	}
	switch rows := f.smallest.size(); {
	case rows <= leastWork:
		return true
	case rows <= maxBatch || f.want < rows/2: // most are only compared with the last that is wanted
		return f.walked >= 2*rows
	default:
		return f.walked >= 2*keyWork*rows
	}
}

// leapToReferrers has the walk of an Of visit only the keys of its parents, once those are known and few enough.
// On a slice that would change the place of a row.
func (f *orderedStream) leapToReferrers() {
	if len(f.all) == 0 || f.query.Index().Multi {
		return
	}
	of, ok := f.all[0].selector.(*ofSelector)
	if !ok || of.query != &f.query || f.smallest != nil && f.smallest.size() <= leastWork {
		return
	}
	if of.parents.collect(f.share) && of.parents.size() <= leastWork+f.walked/keyWork {
		f.span = f.referrers(&f.query, of.parents)
		f.all, f.smallest = f.all[1:], nil
		f.openCursor(&f.span, "")
	}
}

// sort finds the rest of the rows among those of the smallest operand. From here on, share is how many of
// them have been handed out.
func (f *orderedStream) sort() {
	q, after := &f.query, f.query.start()
	order := func(a, b placedID) int {
		if q.desc {
			a, b = b, a
		}
		var order int
		if f.span.Parts == nil {
			order = strings.Compare(a.key, b.key)
		} else {
			order = f.span.compare(a.key, b.key)
		}
		if order == 0 { // see sharers.go
			return q.Table().comparePrimaries(&f.scratch, f.rows.row(a.id), f.rows.row(b.id))
		}
		return order
	}
	trimmed := false
	trim := func() {
		slices.SortFunc(f.sorted, order)
		f.sorted = f.sorted[:min(len(f.sorted), max(f.want, 0))]
	}
	f.expect(f.smallest.size())
	for chunk := range slices.Chunk(f.smallest.members.list, maxBatch) {
		f.ids = slices.DeleteFunc(append(f.ids[:0], chunk...), f.given.has)
		ids := f.apply(f.rows, f.ids, f.smallest)
		f.rows.warm(ids)
		for _, id := range ids {
			row := f.rows.row(id)
			key, ok := q.Table().placeOf(&f.scratch, &f.span, row)
			if !ok || after != nil && !q.isBehind(&f.scratch, &f.span, after, key, row) ||
				trimmed && order(f.sorted[f.want-1], placedID{key, id}) < 0 {
				continue
			}
			// Bytes that have been appended never change, even if later ones move the buffer.
			f.keys = append(f.keys, key...)
			f.sorted = append(f.sorted, placedID{borrow.String(f.keys[len(f.keys)-len(key):]), id})
			if len(f.sorted)/2 > f.want && f.want > 0 {
				trim()
				trimmed = true
			}
		}
	}
	trim()
	f.isSorted, f.share = true, 0
}

// A setStream gives the rows of a set as they are collected.
type setStream struct {
	set   *rowSet
	taken int
	out   []string
}

func (f *setStream) Next() []string {
	for f.taken == f.set.size() && !f.set.complete {
		f.set.collect(maxBatch)
	}
	ids := f.set.members.list[f.taken:]
	ids = ids[:min(len(ids), maxBatch)]
	f.taken += len(ids)
	f.out = f.set.rows.appendRows(f.out[:0], ids)
	return f.out
}

// A linkStream gives every row of a snapshot in the order of the links, which needs no index.
type linkStream struct {
	snapshot *snapshot
	next     uint32
	links    [maxBatch]uint32
	versions [maxBatch]*version
	out      [maxBatch]string
}

func (f *linkStream) Next() []string {
	snap, out := f.snapshot, f.out[:0]
	for len(out) == 0 && f.next < snap.links {
		n := min(snap.links-f.next, maxBatch)
		for i := range n {
			f.links[i], f.versions[i] = f.next+i, nil
		}
		snap.loadCurrent(f.versions[:n], f.links[:n])
		prefetch.Objects(f.versions[:n])
		for i, v := range f.versions[:n] {
			if v == nil || v.stamp > snap.epoch {
				v = snap.versionAt(f.links[i])
			}
			if v != nil {
				out = append(out, v.row())
			}
		}
		f.next += n
	}
	return out
}
