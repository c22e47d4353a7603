package store

import (
	"cmp"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/errs"
)

// rollCallInterval is how often, at most, a sync of the log looks for every file of the store.
const rollCallInterval = time.Second

// checkSynced is called before commits are reported as durable. Without the manifest they could not
// even be salvaged, so it is looked for each time. The log's sync has looked for its own file.
func (s *Store) checkSynced() error {
	if now := time.Since(s.opened); now >= time.Duration(s.nextRollCall.Load()) {
		s.nextRollCall.Store(int64(now + rollCallInterval))
		return s.rollCall()
	}
	return s.findManifest()
}

func (s *Store) findManifest() error {
	if !s.manifestFile.TryLock() {
		return nil // it is being replaced or read
	}
	defer s.manifestFile.Unlock()
	return s.find(format.ManifestName)
}

func (s *Store) find(name string) error {
	if s.root.Lacks(s.Dir.Join(name)) {
		return errs.Corrupt(s.Dir.Join(name), 0, "the file has been removed from the open store")
	}
	return nil
}

// rollCall looks for every file that the store needs.
func (s *Store) rollCall() error {
	s.mu.Lock()
	m, logs := s.manifest, s.tailFiles()
	s.mu.Unlock()
	err := s.findManifest()
	for name := range m.Files() {
		err = cmp.Or(err, s.find(name))
	}
	for _, f := range logs {
		err = cmp.Or(err, s.find(f.Name()))
	}
	if s.Manifest() != m {
		return nil // the file may have become obsolete since
	}
	return err
}

// failIfGone ends all writing if a file is gone, since what is written could not be opened again.
func (s *Store) failIfGone() error {
	if s.Log == nil {
		return nil
	}
	if err := s.rollCall(); err != nil {
		s.Log.Fail(err)
		return s.Log.Fatal()
	}
	return nil
}
