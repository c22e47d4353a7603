package store

import (
	"errors"
	"maps"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
)

// Tidy clears what crashes and failed jobs have left. The caller holds the job lock.
func (s *Store) Tidy() error {
	// Nothing may go that another manifest needs, while a crash could still bring that one up. Even
	// the manifest that Open read may have been renamed into place by a process that never synced.
	var err error
	if s.unsettled {
		err = s.writeManifest(s.manifest)
	} else {
		err = s.Dir.FS.SyncDir(s.Dir.Path)
	}
	if err != nil {
		return err
	}

	names, err := s.Dir.FS.List(s.Dir.Path)
	needed := maps.Collect(s.manifest.Files())
	for _, name := range names {
		if _, ok := needed[name]; !ok && s.isLeftover(name) {
			s.Logger.Info("deleting a leftover", "file", s.Dir.Join(name))
			err = errors.Join(err, s.removeLeftover(name))
		}
	}
	for _, t := range s.manifest.Tables {
		for _, segment := range t.Segments {
			err = errors.Join(err, s.Dir.TrimSegment(segment))
		}
		for _, archive := range t.Archives {
			err = errors.Join(err, s.Dir.TrimArchive(archive))
		}
	}
	s.untidy = err != nil
	return err
}

// removeLeftover leaves to reclaim a file that resists, if no job can want its name. On Windows a
// backup that outlives Close still has such a file open when the store is opened again.
func (s *Store) removeLeftover(name string) error {
	err := s.Dir.Remove(name)
	_, number, numbered := format.ParseName(name)
	if err == nil || !IsData(name) || numbered && number >= s.manifest.NextFile {
		return err
	}
	s.Logger.Warn("cannot delete an obsolete file", "error", err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.obsolete[name] = 0
	return nil
}

// isLeftover reports whether a file that the manifest does not name is the store's own, and of no use.
func (s *Store) isLeftover(name string) bool {
	s.mu.Lock()
	_, left := s.obsolete[name]
	s.mu.Unlock()
	if left {
		return false // reclaim's, which minds the pins
	}
	if number, ok := wal.ParseFileName(name); ok {
		return number < s.manifest.Log.File
	}
	return IsData(name) || name == format.NextManifestName || name == format.RestoringName
}
