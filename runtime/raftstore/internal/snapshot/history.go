package snapshot

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/wal/borrow"
)

// A commitHeader is the item that opens a kept commit. Two follow for each change: the row before and
// the row after, each empty if there was none.
type commitHeader struct {
	Revision uint64
	At       int64 // when the node that applied it did so, in Unix nanoseconds
	Changes  uint64
	// These are absent before version 3.
	Time    int64  // of the commit, which is the same on every node
	Skipped uint64 // the revisions before this one that no commit has
}

func (w *frameWriter) addHistory(commits []engine.KeptCommit) {
	for _, c := range commits {
		header := commitHeader{c.Revision, c.At.UnixNano(), uint64(len(c.Changes)), c.Time, c.Revision - c.Previous - 1}
		head, _ := binary.Append(nil, binary.LittleEndian, header) // it has a fixed size
		w.add(borrow.String(head))
		for _, change := range c.Changes {
			w.add(change.Before)
			w.add(change.After)
		}
	}
}

// history returns a table's kept commits, in their declared form. It comes before rows.
func (s *source) history(r *frameReader) (commits []engine.KeptCommit, err error) {
	var previous uint64
	for range s.Commits {
		item, err := s.nextItem(r)
		if err != nil {
			return nil, err
		}
		if r.version < 3 {
			item += string(make([]byte, 16)) // for Time and Skipped
		}
		var head commitHeader
		if _, err := binary.Decode([]byte(item), binary.LittleEndian, &head); err != nil ||
			head.Revision <= previous || head.Revision > s.Revision || head.Skipped >= head.Revision-previous {
			return nil, r.corrupt("the history of table %s is out of order", s.Schema.Name)
		}
		previous = head.Revision
		commit := engine.KeptCommit{Commit: history.Commit{Revision: head.Revision, Time: head.Time}, At: time.Unix(0, head.At)}
		commit.Previous = head.Revision - head.Skipped - 1
		for range head.Changes {
			var change history.Change
			if change.Before, err = s.keptRow(r); err == nil {
				change.After, err = s.keptRow(r)
			}
			if err != nil {
				return nil, err
			}
			commit.Changes = append(commit.Changes, change)
		}
		if s.keepsHistory {
			commits = append(commits, commit)
		}
	}
	return commits, nil
}

func (s *source) keptRow(r *frameReader) (string, error) {
	row, err := s.nextItem(r)
	if err != nil || row == "" || !s.keepsHistory {
		return "", err
	}
	row, err = s.declaredForm(r, row)
	return strings.Clone(row), err
}
