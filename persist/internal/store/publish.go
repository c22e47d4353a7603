package store

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// Publish makes a manifest current, durably, and deletes what only the old one needed. Every file
// that it names must be synced. After an error the old manifest stays current, though a crash may
// still bring up the new one. The caller holds the job lock.
func (s *Store) Publish(next *format.Manifest) error {
	next.Format, next.Lineage, next.LogSalt, next.NextFile = format.Version, s.Dir.Lineage, s.Log.Salt(next.Log.File), s.NextFile
	if err := s.writeManifest(next); err != nil {
		return err
	}

	switched := s.Switching(next.Log != s.manifest.Log)
	s.mu.Lock()
	dropped := maps.Collect(s.manifest.Files())
	for name := range next.Files() {
		delete(dropped, name)
	}
	for _, f := range s.Log.Files() {
		if f.Number < next.Log.File {
			dropped[f.Name()] = f.Size
		}
	}
	maps.Copy(s.obsolete, dropped)
	s.manifest = next
	s.Log.Release(next.Log)
	s.mu.Unlock()

	switched()
	s.reclaim()
	return nil
}

// PublishAsCommit is Publish for a manifest that changes a table's rows. Copies of a store are compared
// by their last events, so it first logs an empty commit. Neither a crash nor a pin shows the new
// rows without that commit, and no pin has it before Publish has ended.
func (s *Store) PublishAsCommit(next *format.Manifest, table uint32) error {
	s.pinning.Lock()
	defer s.pinning.Unlock()
	if _, err := s.Log.Append(wal.Record{Op: wal.Counter, Table: table}); err != nil {
		return err
	}
	if err := s.Log.Sync(); err != nil {
		return err
	}
	return s.Publish(next)
}

func (s *Store) writeManifest(m *format.Manifest) error {
	err := s.Dir.StageManifest(m)
	if vfs.IsFull(err) {
		defer s.Log.LendReserve()()
		err = s.Dir.StageManifest(m)
	}
	if err == nil {
		err = s.sizeReserve(m)
	}
	if err != nil {
		return err
	}
	s.manifestFile.Lock()
	defer s.manifestFile.Unlock()
	err = s.Dir.SwitchManifest()
	s.unsettled = err != nil
	return err
}

// leastReserve is room for a new log file and a checkpoint of a few pages.
const leastReserve = 64 << 10

// sizeReserve has the log keep room for the manifest after m, which may be longer.
func (s *Store) sizeReserve(m *format.Manifest) error {
	encoded, err := m.Encode()
	s.Log.SetReserve(leastReserve + 2*int64(len(encoded)))
	return err
}

// reclaim deletes the obsolete files that are not pinned. No new pin can reach one, and no name is
// used twice, so it is safe however late it runs. A file that resists is tried again next time.
func (s *Store) reclaim() {
	s.guard.RLock()
	defer s.guard.RUnlock()
	if s.closed {
		return
	}
	s.mu.Lock()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.obsolete)), func(name string) bool { return s.pins[name] > 0 })
	s.mu.Unlock()
	for _, name := range names {
		if err := s.Dir.Remove(name); err != nil {
			s.Logger.Warn("cannot delete an obsolete file", "error", err)
			continue
		}
		s.mu.Lock()
		delete(s.obsolete, name)
		s.mu.Unlock()
	}
}

// CheckManifest reads the manifest on disk again.
func (s *Store) CheckManifest() error {
	s.manifestFile.Lock()
	defer s.manifestFile.Unlock()
	m, err := s.Dir.ReadManifest()
	if err == nil && m.Store != s.Manifest().Store {
		return errs.Corrupt(s.Dir.Join(format.ManifestName), 0, "the file belongs to another store")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errs.Corrupt(s.Dir.Join(format.ManifestName), 0, "the file is missing")
	}
	return err
}
