package persist

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// inLane waits for the lane and runs a job in it. The job's context also ends with Close.
func (s *Store) inLane(ctx context.Context, job func(context.Context) error) error {
	ctx = s.untilClose(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.opts.ReadOnly {
		return fmt.Errorf("store %s is %w", s.dir.Path, errs.ErrReadOnly)
	}
	select {
	case s.lane <- struct{}{}:
		defer func() { <-s.lane }()
	case <-ctx.Done():
	case <-s.closing:
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.log.Err(); err != nil {
		return err
	}
	return s.attempt(func() error { return job(ctx) })
}

// attempt runs a job in a tidy directory, and clears what the job wrote if it fails. The caller
// holds the lane.
func (s *Store) attempt(job func() error) error {
	if s.untidy {
		if err := s.tidy(); err != nil {
			return err
		}
	}
	err := job()
	if err != nil {
		s.untidy = true
		if s.log.Err() == nil {
			_ = s.tidy() // the next job tries again, and reports it
		}
	}
	return err
}

// publish makes a manifest current, durably, and deletes what only the old one needed. Every file
// that it names must be synced. After an error the old manifest stays current, though a crash may
// still bring up the new one. The caller holds the lane.
func (s *Store) publish(next *format.Manifest) error {
	next.NextFile = s.nextFile
	if err := s.writeManifest(next); err != nil {
		return err
	}

	resumeEasing := func() {}
	if next.Log != s.manifest.Log {
		resumeEasing = s.suspendEasing()
	}
	s.mu.Lock()
	dropped := maps.Collect(s.manifest.Files())
	for name := range next.Files() {
		delete(dropped, name)
	}
	for _, f := range s.log.Files() {
		if f.Number < next.Log.File {
			dropped[f.Name()] = f.Size
		}
	}
	maps.Copy(s.obsolete, dropped)
	s.manifest = next
	s.log.Release(next.Log)
	s.mu.Unlock()

	s.retune()
	resumeEasing()
	s.nudge() // a fold or a merge may be due now
	s.reclaim()
	return nil
}

func (s *Store) writeManifest(m *format.Manifest) error {
	if err := s.dir.StageManifest(m); err != nil {
		return err
	}
	s.manifestFile.Lock()
	defer s.manifestFile.Unlock()
	err := s.dir.SwitchManifest()
	s.unsettled = err != nil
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
		if err := s.dir.Remove(name); err != nil {
			s.opts.Logger.Warn("cannot delete an obsolete file", "error", err)
			continue
		}
		s.mu.Lock()
		delete(s.obsolete, name)
		s.mu.Unlock()
	}
}

// tidy clears what crashes and failed jobs have left. The caller holds the lane.
func (s *Store) tidy() error {
	// Nothing may go that another manifest needs, while a crash could still bring that one up. Even
	// the manifest that Open read may have been renamed into place by a process that never synced.
	var err error
	if s.unsettled {
		err = s.writeManifest(s.manifest)
	} else {
		err = s.dir.FS.SyncDir(s.dir.Path)
	}
	if err != nil {
		return err
	}

	names, err := s.dir.FS.List(s.dir.Path)
	needed := maps.Collect(s.manifest.Files())
	for _, name := range names {
		if _, ok := needed[name]; !ok && s.isLeftover(name) {
			s.opts.Logger.Info("deleting a leftover", "file", s.dir.Join(name))
			err = errors.Join(err, s.removeLeftover(name))
		}
	}
	for _, t := range s.manifest.Tables {
		for _, segment := range t.Segments {
			err = errors.Join(err, s.dir.TrimSegment(segment))
		}
	}
	s.untidy = err != nil
	return err
}

// removeLeftover leaves to reclaim a file that resists, if no job can want its name. On Windows a
// backup that outlives Close still has such a file open when the store is opened again.
func (s *Store) removeLeftover(name string) error {
	err := s.dir.Remove(name)
	_, number, numbered := format.ParseName(name)
	if err == nil || !isData(name) || numbered && number >= s.manifest.NextFile {
		return err
	}
	s.opts.Logger.Warn("cannot delete an obsolete file", "error", err)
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
	return isData(name) || name == format.NextManifestName || name == format.RestoringName
}
