package impl

import (
	"cmp"
	"math"
	"strings"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
)

const unlimited = math.MaxInt

type seal = engine.Seal

// Query implements wt.Query, which says what its methods do. Every method works on a copy.
type Query[R any] struct {
	seal
	handle engine.Handle
	codec  *codec[R]
	span   engine.Span

	keep          func(R) bool
	compare       func(a, b R) int
	after         *place
	offset, limit int
	desc          bool
	err           error // why the span is empty
}

var _ wt.Query[int] = Query[int]{}

// A place is a row and its key in the query's index.
type place struct{ row, key string }

// Where keeps the rows that pass keep.
func (q Query[R]) Where(keep func(R) bool) wt.Query[R] {
	if earlier := q.keep; earlier != nil {
		q.keep = func(row R) bool { return earlier(row) && keep(row) }
	} else {
		q.keep = keep
	}
	return q
}

// Desc makes the order descending.
func (q Query[R]) Desc() wt.Query[R] {
	q.desc = true
	return q
}

// OrderBy sorts the rows.
func (q Query[R]) OrderBy(compare func(a, b R) int) wt.Query[R] {
	if earlier := q.compare; earlier != nil {
		q.compare = func(a, b R) int { return cmp.Or(earlier(a, b), compare(a, b)) }
	} else {
		q.compare = compare
	}
	return q
}

// After starts behind the place of last.
func (q Query[R]) After(last R) wt.Query[R] {
	w := borrowWorkspace()
	defer w.giveBack()
	row, err := q.codec.encoded(w, &last, q.handle.Replicated())
	if err == nil {
		t := q.handle.Table()
		if key, ok := t.Place(&w.scratch, &q.span, row); ok {
			q.after = &place{strings.Clone(row), key}
			return q
		}
		err = t.Errorf("%w: the row given to After has no place in index %s", wt.ErrInvalidKey, t.Plan().Indexes[q.span.Index].Name)
	}
	q.err, q.span.Bounds.Empty = err, true
	return q
}

// Offset skips n rows.
func (q Query[R]) Offset(n int) wt.Query[R] {
	q.offset = max(n, 0)
	return q
}

// Limit stops after n rows.
func (q Query[R]) Limit(n int) wt.Query[R] {
	q.limit = max(n, 0)
	return q
}

// end returns how many rows the query needs, skipped ones included.
func (q *Query[R]) end() int { return q.offset + min(q.limit, unlimited-q.offset) }

// follows reports whether a row of the span lies behind q.after in the index.
func (q *Query[R]) follows(s *engine.Scratch, row string) bool {
	key, _ := q.handle.Table().Place(s, &q.span, row)
	return key != q.after.key && (key < q.after.key) == q.desc
}
