package archive

import (
	"fmt"
	"time"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
)

// An Extension adds commits that are in no log to a table's history.
type Extension struct {
	recorder *recorder
	time     int64 // of the last commit
	begun    bool
}

// Extend goes on after the revision of a table that is in no published manifest. The caller holds the job lock.
func Extend(s *store.Store, t *format.Table) *Extension { return ExtendAfter(s, t, Now(s)) }

// Now returns a time that no commit is later than.
func Now(s *store.Store) int64 { return max(time.Now().UnixNano(), s.LastTime()) }

// ExtendAfter is Extend for one of several tables, whose first commits get the same time.
func ExtendAfter(s *store.Store, t *format.Table, now int64) *Extension {
	return &Extension{recorder: newWriter(s.Dir, &s.NextFile).newRecorder(t, t.Revision), time: now}
}

// Add keeps changes, or a commit without any. Their revision is that of the call before, or higher.
func (e *Extension) Add(revision uint64, changes ...history.Change) error {
	t, last := e.recorder.table, e.recorder.block.Revision()
	if revision < last || revision == last && !e.begun {
		return fmt.Errorf("table %s: a change has revision %d, which is over", t.Schema.Name, revision)
	}
	if revision > last {
		e.time++
	}
	e.begun, t.Time = true, e.time
	return e.recorder.add(history.Commit{Revision: revision, Time: e.time, Changes: changes})
}

// Finish syncs the table's archives, and brings their descriptions up to date.
func (e *Extension) Finish() error { return e.recorder.finish() }
