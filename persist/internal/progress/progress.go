// Package progress reports on long work, and gives it the places where it can be cancelled.
package progress

import (
	"context"
	"sync"
	"sync/atomic"
)

// Sink passes reports to the user's callback one at a time.
type Sink struct {
	mu     sync.Mutex
	report func(Report)
}

// NewSink returns a sink for a callback, which may be nil.
func NewSink(report func(Report)) *Sink { return &Sink{report: report} }

// A Report says how far a piece of work has come.
type Report struct {
	Task, Table string
	Done, Total int64
}

// A Meter follows one piece of work. Its Tick is where the work can be cancelled.
type Meter struct {
	ctx      context.Context
	sink     *Sink
	done     atomic.Int64
	progress Report // as last reported; guarded by sink.mu
}

// Start begins a piece of work.
func (p *Sink) Start(ctx context.Context, task, table string, total int64) *Meter {
	m := &Meter{ctx: ctx, sink: p, progress: Report{Task: task, Table: table, Total: total}}
	if p.report != nil && total > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.report(m.progress)
	}
	return m
}

// Tick counts work, and returns the context's error. Only Finish reports the total.
func (m *Meter) Tick(units int64) error {
	if units > 0 && m.sink.report != nil {
		m.advance(min(m.done.Add(units), m.progress.Total-1), m.progress.Total/100)
	}
	return m.ctx.Err()
}

// Finish reports that the work is complete unless there is an error, which it returns.
func (m *Meter) Finish(err error) error {
	if err == nil && m.sink.report != nil {
		m.advance(m.progress.Total, 0)
	}
	return err
}

func (m *Meter) advance(done, leastStep int64) {
	m.sink.mu.Lock()
	defer m.sink.mu.Unlock()
	if done > m.progress.Done+leastStep {
		m.progress.Done = done
		m.sink.report(m.progress)
	}
}
