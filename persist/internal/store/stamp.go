package store

import (
	"strings"

	"github.com/worktable/worktable/wal/vfs"
)

// WriteStamp keeps a short text in the store's directory, bound to that very directory.
func (s *Store) WriteStamp(name, text string) error {
	return s.whileOpen(func() error { return vfs.WriteFile(s.Dir.FS, s.Dir.Join(name), []byte(s.birthmark()+text)) })
}

// ReadStamp returns what WriteStamp kept, unless it is unreadable or came here by a copy of the directory.
func (s *Store) ReadStamp(name string) (text string, ok bool) {
	data, err := vfs.ReadFile(s.Dir.FS, s.Dir.Join(name))
	if err != nil {
		return "", false
	}
	return strings.CutPrefix(string(data), s.birthmark())
}

// birthmark differs between a directory and a copy of its files. A simulated disk has none.
func (s *Store) birthmark() string { return fileIdentity(s.Dir.Join(vfs.LockName)) + "\n" }

// whileOpen keeps Close from giving up the directory while do runs.
func (s *Store) whileOpen(do func() error) error {
	s.guard.RLock()
	defer s.guard.RUnlock()
	if s.closed {
		return s.errClosed()
	}
	return do()
}
