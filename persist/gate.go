package persist

import (
	"sync"
	"time"
)

const (
	gateStep       = 5 * time.Millisecond
	gateHalfTime   = time.Second
	mostHardLimits = 3 // about the greatest log
)

// gateLimit is the size of log at which writers wait while the lane is idle. It is above the size
// of an empty log, which no fold could shrink.
func (s *Store) gateLimit() int64 { return max(s.hardLimit(), 1<<10) }

// easeGate slows writers rather than stops them while a job runs: their limit rises, ever more
// slowly, by up to another hard limit. The function that it returns ends that. A job inside another
// shares its allowance. The caller holds the lane.
func (s *Store) easeGate() (end func()) {
	if s.opts.Tuning.Manual || s.stopEasing != nil {
		return func() {}
	}
	s.startEasing()
	return func() { s.stopEasing() }
}

// suspendEasing lowers the gate while log is released, or writers would refill all of it. The
// function that it returns eases the gate afresh. The caller holds the lane.
func (s *Store) suspendEasing() (resume func()) {
	if s.stopEasing == nil {
		return func() {}
	}
	s.stopEasing()
	return s.startEasing
}

func (s *Store) startEasing() {
	start, limit := time.Now(), s.gateLimit()
	base := max(limit, s.log.Bytes())
	// Jobs can follow each other with no fold between. They get less room then, but never none.
	room := max(min(limit, mostHardLimits*limit-base), limit/16)
	done := make(chan struct{})
	var easing sync.WaitGroup
	easing.Go(func() {
		ticker := time.NewTicker(gateStep)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				elapsed := float64(time.Since(start))
				s.log.SetLimit(base + int64(float64(room)*elapsed/(elapsed+float64(gateHalfTime))))
			}
		}
	})
	s.stopEasing = func() {
		close(done)
		easing.Wait()
		s.log.SetLimit(s.gateLimit())
		s.stopEasing = nil
	}
}
