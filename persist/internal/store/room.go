package store

// CheckRoom fails unless the disk can take so many more bytes. It does not need the job lock.
func (s *Store) CheckRoom(bytes int64) error {
	s.roomFile.Lock()
	defer s.roomFile.Unlock()
	s.guard.RLock()
	defer s.guard.RUnlock()
	if s.closed {
		return s.errClosed()
	}
	return s.Dir.CheckRoom(bytes)
}
