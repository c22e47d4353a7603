package persist

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist/internal/table"
)

// progressSink passes reports to the user's callback one at a time.
type progressSink struct {
	mu     sync.Mutex
	report func(Progress)
}

// A meter follows one piece of work. Its tick is where the work can be cancelled.
type meter struct {
	ctx      context.Context
	sink     *progressSink
	done     atomic.Int64
	progress Progress // as last reported; guarded by sink.mu
}

func (p *progressSink) start(ctx context.Context, task, table string, total int64) *meter {
	m := &meter{ctx: ctx, sink: p, progress: Progress{Task: task, Table: table, Total: total}}
	if p.report != nil && total > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.report(m.progress)
	}
	return m
}

// tick counts work, and returns the context's error. Only finish reports the total.
func (m *meter) tick(units int64) error {
	if units > 0 && m.sink.report != nil {
		m.advance(min(m.done.Add(units), m.progress.Total-1), m.progress.Total/100)
	}
	return m.ctx.Err()
}

// finish reports that the work is complete unless there is an error, which it returns.
func (m *meter) finish(err error) error {
	if err == nil && m.sink.report != nil {
		m.advance(m.progress.Total, 0)
	}
	return err
}

func (m *meter) advance(done, leastStep int64) {
	m.sink.mu.Lock()
	defer m.sink.mu.Unlock()
	if done > m.progress.Done+leastStep {
		m.progress.Done = done
		m.sink.report(m.progress)
	}
}

// reader returns the means to read tables as part of the metered work.
func (s *Store) reader(m *meter) table.Reader { return table.Reader{Dir: s.dir, Tick: m.tick} }

// writer returns the means to write tables as part of the metered work. The caller holds the lane.
func (s *Store) writer(m *meter) table.Writer {
	tuning := s.opts.Tuning
	return table.Writer{Reader: s.reader(m), NextFile: &s.nextFile, PageRows: tuning.PageRows, SegmentBytes: tuning.SegmentBytes}
}
