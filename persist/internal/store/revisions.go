package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// A LastCommit is a table's last revision, and the time of the last commit that had one.
type LastCommit struct {
	Revision uint64
	Time     int64
}

// LastCommits has the last commit of each table, by ID.
type LastCommits map[uint32]LastCommit

// LastCommitsOf returns the last commits before a manifest's log.
func LastCommitsOf(m *format.Manifest) LastCommits {
	l := LastCommits{}
	for _, t := range m.Tables {
		l[t.ID] = LastCommit{t.Revision, t.Time}
	}
	return l
}

// Visit is a wal.Visit that follows the commits, and checks that their revisions rise.
func (l LastCommits) Visit(event uint64, records []wal.Record) (err error) {
	for i := range records {
		r := &records[i]
		if r.Op != wal.Revision {
			continue
		}
		last, stored := l[r.Table]
		if !stored { // the table has been dropped
			continue
		}
		if r.Auto <= last.Revision {
			err = fmt.Errorf("%w: event %d of the log has revision %d of table ID %d after revision %d", errs.ErrCorrupt, event, r.Auto, r.Table, last.Revision)
		}
		l[r.Table] = LastCommit{max(last.Revision, r.Auto), max(last.Time, history.DecodeTime(r.Row))}
	}
	return err
}

// LastTime returns the latest time of a commit in the checkpoint, or in the log as OpenLog found it.
func (s *Store) LastTime() (latest int64) {
	for _, t := range s.Manifest().Tables {
		latest = max(latest, t.Time, s.LastAtOpen[t.ID].Time)
	}
	return latest
}

// Under a sync interval, readers see revisions that a crash can still lose. Such a program therefore keeps
// an empty file in the directory until it has closed the store, and whoever finds that file raises the
// floors. Unlike a note in the manifest, the file needs no room on the disk.

// noticeLosses follows reading the manifest. It raises the floors after such a crash, and in a copy of the
// directory, which may be a backup that has been put back. Every manifest that is published from here on has
// them. Until one is, each open finds the same cause and raises them again.
func (s *Store) noticeLosses() error {
	if s.ReadOnly {
		return nil
	}
	names, err := s.Dir.FS.List(s.Dir.Path)
	m, home := s.manifest, fileIdentity(s.Dir.Join(vfs.LockName))
	copied := m.Home != "" && m.Home != home
	m.Home, m.Copied = home, m.Copied || copied
	if s.markedUnsynced = slices.Contains(names, format.UnsyncedName); s.markedUnsynced || copied {
		m.RaiseFloors()
		s.unpublished = m
	}
	return err
}

func hasRevisions(t *format.Table) bool { return len(t.Schema.Revision) > 0 }

// Ready comes before the first commit. It marks a store whose revisions may go unsynced, and upgrades one
// of an earlier format. Only the manifest is written for that, so a crash leaves one format or the other.
// The caller holds the job lock.
func (s *Store) Ready() error {
	if s.ReadOnly {
		return nil
	}
	old, next := s.manifest, s.manifest.Clone()
	if s.SyncInterval > 0 && slices.ContainsFunc(old.Tables, hasRevisions) {
		if err := vfs.WriteFile(s.Dir.FS, s.Dir.Join(format.UnsyncedName), nil); err != nil {
			return err
		}
		if err := s.Dir.FS.SyncDir(s.Dir.Path); err != nil {
			return err
		}
		s.markedUnsynced = true
	}
	for i, t := range next.Tables {
		if t.Schema.History > 0 && t.Since == 0 { // its commits have times from now on
			next.Tables[i] = t.Clone()
			next.Tables[i].Since = time.Now().UnixNano()
		}
	}
	if old.Format != format.Version {
		s.Logger.Info("upgrading the store's format", "dir", s.Dir.Path, "from", old.Format, "to", format.Version)
	} else if slices.Equal(next.Tables, old.Tables) {
		return nil
	}
	return s.Publish(next)
}

// markSynced is the last job of a store. If it fails, revisions jump at the next open, as after a crash.
func (s *Store) markSynced() {
	raised := s.manifest == s.unpublished && (s.markedUnsynced || slices.ContainsFunc(s.manifest.Tables, hasRevisions))
	if !raised && !s.markedUnsynced || s.Log.Fatal() != nil || s.Log.Sync() != nil {
		return
	}
	_ = s.Attempt(func() error {
		if raised {
			if err := s.Publish(s.manifest.Clone()); err != nil {
				return err
			}
		}
		if !s.markedUnsynced {
			return nil
		}
		return s.Dir.Remove(format.UnsyncedName)
	})
}
