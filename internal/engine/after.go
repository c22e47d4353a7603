package engine

import "strings"

// A position is a key in a query's index.
type position struct {
	key     string
	shared  bool   // the position lies among several rows with that key; see sharers.go
	primary string // with shared, that of the row at it
}

// After starts behind the place that row has in the walk, or would have were it inside the span.
func (q *Query) After(row string) {
	// On the primary index a zero key stands for itself, so a zero row starts an ascending walk.
	after, err := q.positionOf(row, q.index != 0)
	if err != nil {
		q.RefuseAfter(err)
		return
	}
	r := q.refine()
	r.afterRow, r.after = strings.Clone(row), after
}

// RefuseAfter is After for a row that has no place.
func (q *Query) RefuseAfter(cause error) {
	q.Refuse(q.Table().Errorf("the row given to After has no place in index %s: %w", q.Index().Name, cause))
}

// start returns the position behind which the index is walked, or nil. A sorted query has to walk all of it.
func (q *Query) start() *position {
	if q.rare == nil || q.rare.order != nil {
		return nil
	}
	return q.rare.after
}

// positionOf returns the key behind which a walk that starts after row goes on, or nil for the walk's start.
// With anyKey, an automatic key that was left zero stands for all keys, so the walk passes every tie.
func (q *Query) positionOf(row string, anyKey bool) (*position, error) {
	s := borrowScratch()
	defer s.giveBack()
	plan, x, span := q.Table().plan, q.Index(), q.span()
	if err := x.Entries(&s.probe.Entries, row); err != nil {
		return nil, err
	}
	key, inSpan := span.place(&s.probe.Entries)
	switch {
	case inSpan:
	case s.probe.Len() > 0:
		key = s.probe.At(0)
	default:
		start, whole, descending, err := x.Place(row)
		if err != nil {
			return nil, err
		}
		if !whole {
			return q.edgeOf(start, descending), nil
		}
		key = start
	}
	if anyKey && plan.Table.Auto && plan.Indexes[0].Integer(row) == 0 {
		if start, ok := plan.BeforeAutoKey(x, key); ok {
			return q.edgeOf(strings.Clone(start), !q.desc), nil
		}
		return &position{key: strings.Clone(key)}, nil // in the past, even a unique key may have ties
	}
	return q.positionAt(s, key, row), nil
}

// edgeOf returns the position above all keys that begin with start, or else the one below them.
func (q *Query) edgeOf(start string, above bool) *position {
	switch last := len(start) - 1; {
	case above:
		return &position{key: start + pastEveryKey}
	case q.desc:
		return &position{key: start}
	case start == "":
		return nil
	case start[last] == 0:
		return &position{key: start[:last]}
	default:
		return &position{key: start[:last] + string([]byte{start[last] - 1}) + pastEveryKey}
	}
}

// precedes reports whether the walk meets key a before key b.
func (q *Query) precedes(span *Span, a, b string) bool {
	order := span.compare(a, b)
	return order != 0 && (order < 0) != q.desc
}

// isBehind reports whether the walk meets p before a row that comes at key.
func (q *Query) isBehind(s *Scratch, span *Span, p *position, key, row string) bool {
	if key == p.key {
		return p.precedesSharer(s, q.Table(), row, q.desc)
	}
	return q.precedes(span, p.key, key)
}

// liesBefore reports whether the walk meets position a before b.
func (q *Query) liesBefore(span *Span, a, b *position) bool {
	if a.key == b.key {
		return a.shared && (!b.shared || (a.primary < b.primary) != q.desc)
	}
	return q.precedes(span, a.key, b.key)
}
