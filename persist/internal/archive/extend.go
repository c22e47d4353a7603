package archive

import (
	"fmt"
	"time"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// An Extension adds changes that are in no log to a table's history. It holds one revision's in memory.
type Extension struct {
	recorder *recorder
	commit   history.Commit // not yet with the recorder
	bytes    int            // at least what its changes take in a block
}

// Extend goes on after the revision of a table that is in no published manifest. The caller has the
// turn, and finishes or abandons the extension.
func Extend(s *store.Store, t *format.Table) *Extension {
	w := writer{s.Dir, &s.NextFile, time.Now().UnixNano()}
	return &Extension{recorder: w.newRecorder(t, t.Revision), commit: history.Commit{Revision: t.Revision}}
}

// Add keeps a change. Its revision is that of the one before, or higher.
func (e *Extension) Add(revision uint64, c history.Change) error {
	const lengths = 10 // of two rows, as uvarints
	name := e.recorder.table.Schema.Name
	if revision > e.commit.Revision {
		if err := e.endCommit(); err != nil {
			return err
		}
		e.commit.Revision = revision
	} else if revision < e.commit.Revision || len(e.commit.Changes) == 0 {
		return fmt.Errorf("table %s: a change has revision %d, which is over", name, revision)
	}
	e.commit.Changes, e.bytes = append(e.commit.Changes, c), e.bytes+len(c.Before)+len(c.After)+lengths
	if e.bytes > wal.MaxCommit/2 {
		return fmt.Errorf("table %s: revision %d is %w", name, revision, errs.ErrTooLarge)
	}
	return nil
}

func (e *Extension) endCommit() error {
	if len(e.commit.Changes) == 0 {
		return nil
	}
	err := e.recorder.add(e.commit)
	e.commit.Changes, e.bytes = nil, 0
	return err
}

// Finish syncs the table's archives, and brings their descriptions up to date.
func (e *Extension) Finish() error {
	if err := e.endCommit(); err != nil {
		return err
	}
	return e.recorder.finish()
}

// Abandon closes what Finish has not.
func (e *Extension) Abandon() { e.recorder.abandon() }
