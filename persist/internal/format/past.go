package format

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/history"
)

// Past is a table's revisions and history, as they stand before the log's tail.
type Past struct {
	history.Revisions
	// Time is that of the last commit that had one, in Unix nanoseconds.
	Time int64 `json:"time,omitzero"`
	// Since is the time after which the history has every commit, with its time. It is 0 without history,
	// and in a store from before format 3 until that is opened for writing.
	Since    int64     `json:"since,omitzero"`
	Archives []Archive `json:"archives,omitempty"` // without gaps, and up to Revision; shared with clones
}

// DropHistory forgets the table's archives. If the table keeps history, that starts now.
func (t *Table) DropHistory() {
	t.Archives, t.Since = nil, 0
	if t.Schema.History > 0 {
		t.Since = max(time.Now().UnixNano(), t.Time)
	}
}

// RaiseFloors has every table go on above all revisions that were ever given, for a store that may have
// lost some. It replaces the tables with clones.
func (m *Manifest) RaiseFloors() {
	floor := history.NewFloor()
	for i, t := range m.Tables {
		m.Tables[i] = t.Clone()
		m.Tables[i].Floor = max(t.Floor, floor)
	}
}

// MayHaveHad reports whether a table with a name may have given revisions before, in this store or in the
// one that it was restored or copied from.
func (m *Manifest) MayHaveHad(name string) bool {
	return m.Generations[name] > 0 || m.Origin != Origin{} || m.Copied
}

// allFiles is Files with the archives.
func (t *Table) allFiles() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, a := range t.Archives {
			if !yield(a.Name(), a.Size) {
				return
			}
		}
		t.Files()(yield)
	}
}

// HistoryBytes returns the size of all archives.
func (m *Manifest) HistoryBytes() (total int64) {
	for _, t := range m.Tables {
		for _, a := range t.Archives {
			total += a.Size
		}
	}
	return total
}

func (t *Table) checkArchives() error {
	last := t.Revision
	for _, a := range slices.Backward(t.Archives) {
		if a.Last != last || a.First == 0 || a.First > a.Last || a.LastBlock < archiveHeaderSize || a.LastBlock > a.Size-a.blockHeaderSize() {
			return fmt.Errorf("%s does not fit into the history", a.Name())
		}
		last = a.First - 1
	}
	return nil
}
