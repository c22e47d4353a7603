package engine

import (
	"sync/atomic"

	"github.com/worktable/worktable/persist/keyplan"
)

// A stepBlock is room for a few steps of one query and for their keys, so that a line such as
// BySymbolPrice().Eq(s).Ge(p).Desc() allocates once. Each step is a Query that stays as it is, since a
// program may keep any of them and extend it again, on any goroutine.
type stepBlock struct {
	steps [4]Query
	used  atomic.Int32
	keys  keyplan.KeyBuffer
}

func (b *stepBlock) keyBuffer() *keyplan.KeyBuffer {
	if b == nil {
		return nil
	}
	return &b.keys
}

// Next returns a copy of q for the next step to change.
func (q *Query) Next() *Query {
	b, i := q.block, int32(0)
	if b != nil {
		i = b.used.Load()
	}
	if b == nil || int(i) == len(b.steps) || !b.used.CompareAndSwap(i, i+1) {
		b, i = new(stepBlock), 0
		b.used.Store(1)
	}
	next := &b.steps[i]
	*next = *q
	next.block = b
	return next
}
