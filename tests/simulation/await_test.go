package simulation

import (
	"context"
	"fmt"
	"slices"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/driver"
	"github.com/worktable/worktable/tests/simulation/model"
)

// A waiter is a goroutine that awaits any change to what it has read.
type waiter struct {
	what     string
	expect   func(*model.State) []int64 // what it would read
	patience time.Duration              // that it may take to notice
	cancel   context.CancelFunc

	first    []int64
	possible [][]int64 // all that it could have read since
	changed  time.Time // since when that differs from the first; zero while it does not

	done chan error
	last []int64 // what it has read, once it is done
}

const mostWaiters = 3

func serials(rows ...*model.Row) (numbers []int64) {
	for _, row := range rows {
		if row != nil {
			numbers = append(numbers, row.Number(declare.SerialColumn))
		}
	}
	return numbers
}

// anyCondition returns one read, of the product and of the model.
func (w *world) anyCondition() (what string, read func(driver.Scope) []int64, expect func(*model.State) []int64) {
	t := w.anyTable(w.state.Declared())
	x := oneOf(w.random, those(w.state.Indexes(t), (*declare.Index).IsUnique)...)
	q, key := w.anyQuery(w.direct(), t), w.anyKey(&w.state, t, x)
	switch w.IntN(6) {
	case 0:
		return t.Name + ".Len()",
			func(in driver.Scope) []int64 { return []int64{int64(in.Table(t).Len())} },
			func(s *model.State) []int64 { return []int64{int64(len(s.Tables[t.Number].Rows))} }
	case 1:
		return fmt.Sprintf("%s.GetBy%s%v", t.Name, t.IndexName(x), key[:len(x.Parts)]),
			func(in driver.Scope) []int64 { return serials(in.Table(t).Get(x, key)) },
			func(s *model.State) []int64 { return serials(s.Holders(t, x, key)...) }
	case 2:
		return q.String() + ".Count()",
			func(in driver.Scope) []int64 { return []int64{int64(in.Query(q).Count())} },
			func(s *model.State) []int64 { return []int64{int64(len(s.Rows(q)))} }
	case 3:
		return q.String() + ".First()",
			func(in driver.Scope) []int64 { return serials(in.Query(q).First()) },
			func(s *model.State) []int64 { return serials(append(s.Rows(q), nil)[0]) }
	}
	return q.String(),
		func(in driver.Scope) []int64 { return serials(in.Query(q).Collect()...) },
		func(s *model.State) []int64 { return serials(s.Rows(q)...) }
}

func (w *world) await() {
	what, read, expect := w.anyCondition()
	ctx, cancel := context.WithCancel(w.ctx)
	a, db := &waiter{what: what, expect: expect, cancel: cancel, first: expect(&w.state), done: make(chan error, 1)}, w.db
	throughDB := w.oneIn(4)
	if throughDB {
		a.what, a.patience = what+" through db", 6*time.Second
	}
	w.note("%s", a.what)
	go func() {
		a.done <- db.Await(ctx, func(view driver.View) bool {
			if throughDB {
				view.Scope = db.Scope
			}
			a.last = read(view.Scope)
			return !slices.Equal(a.last, a.first)
		})
	}()
	if w.waiters = append(w.waiters, a); len(w.waiters) > mostWaiters {
		w.waiters[0].cancel()
		w.endWaiter(w.waiters[0], <-w.waiters[0].done, context.Canceled)
	}
}

// notice follows each commit.
func (a *waiter) notice(state *model.State) {
	switch now := a.expect(state); {
	case slices.Equal(now, a.first):
		a.changed = time.Time{}
	case a.changed.IsZero():
		a.changed = time.Now()
		fallthrough
	default:
		a.possible = append(a.possible, now)
	}
}

func (w *world) checkWaiters() {
	synctest.Wait()
	for _, a := range w.waiters {
		select {
		case err := <-a.done:
			w.endWaiter(a, err, nil)
		default:
			if !a.changed.IsZero() && time.Since(a.changed) >= a.patience {
				w.fail("Await of %s sleeps, though that has gone from %v to %v", a.what, a.first, a.expect(&w.state))
			}
		}
	}
}

// endWaiter takes the result of Await, which may be one error.
func (w *world) endWaiter(a *waiter, got, allowed error) {
	a.cancel()
	w.waiters = those(w.waiters, func(other *waiter) bool { return other != a })
	if got == nil {
		allowed = nil
	}
	if w.agree("Await", got, allowed) && !slices.ContainsFunc(a.possible, func(read []int64) bool { return slices.Equal(read, a.last) }) {
		w.fail("Await of %s has read %v, which is neither %v nor any of %v", a.what, a.last, a.first, a.possible)
	}
}
