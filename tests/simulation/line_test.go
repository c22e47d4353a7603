package simulation

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/model"
)

// A line is the states in which a crash could leave the store, oldest first.
type line struct {
	states []model.State
	times  []time.Time // at which the model has learnt of each
	// durable is the first that a crash from now on can leave. The disk's hook reads it, on any goroutine.
	durable atomic.Int64
}

func (l *line) restart(states ...model.State) {
	l.states, l.times = states, slices.Repeat([]time.Time{time.Now()}, len(states))
	l.durable.Store(0)
}

func (l *line) add(state model.State) {
	l.states, l.times = append(l.states, state), append(l.times, time.Now())
}

// synced follows anything that promises that all commits are on disk.
func (l *line) synced() { l.durable.Store(int64(len(l.states) - 1)) }

func (l *line) syncedBefore(t time.Time) {
	for next := l.durable.Load() + 1; int(next) < len(l.states) && !l.times[next].After(t); next++ {
		l.durable.Store(next)
	}
}

// syncedThrough follows a promise that a revision of a table is on disk.
func (l *line) syncedThrough(t *declare.Table, revision uint64) {
	first := slices.IndexFunc(l.states, func(s model.State) bool { return s.Tables[t.Number].Revision >= revision })
	l.durable.Store(max(l.durable.Load(), int64(first)))
}

// forgetDurable must not be called while a crash is being prepared, which may go back further.
func (l *line) forgetDurable() {
	first := l.durable.Swap(0)
	l.states, l.times = l.states[first:], l.times[first:]
}

// advance takes the model through some states, of which the last is the one that readers see.
func (w *world) advance(states ...model.State) {
	w.nextSweep = time.Time{}
	for _, w.state = range states {
		w.line.add(w.state)
		for _, a := range w.waiters {
			a.notice(&w.state)
		}
	}
}
