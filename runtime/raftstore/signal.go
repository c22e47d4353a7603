package raftstore

import "sync"

// A signal wakes all who wait for it. They take the channel first, and then look at what it stands for.
type signal struct {
	mu    sync.Mutex
	fired chan struct{} // nil while nobody waits
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fired == nil {
		s.fired = make(chan struct{})
	}
	return s.fired
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fired != nil {
		close(s.fired)
		s.fired = nil
	}
}
