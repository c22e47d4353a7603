package store

import (
	"fmt"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// Revisions has the last revision of each table, by ID.
type Revisions map[uint32]uint64

// RevisionsOf returns the revisions at the start of a manifest's log.
func RevisionsOf(m *format.Manifest) Revisions {
	r := Revisions{}
	for _, t := range m.Tables {
		r[t.ID] = t.Revision
	}
	return r
}

// Visit is a wal.Visit that follows the revisions, and checks that they rise.
func (r Revisions) Visit(event uint64, records []wal.Record) (err error) {
	for i := range records {
		record := &records[i]
		if record.Op != wal.Revision {
			continue
		}
		last, stored := r[record.Table]
		if !stored { // the table has been dropped
			continue
		}
		if record.Auto <= last {
			err = fmt.Errorf("%w: event %d of the log has revision %d of table ID %d after revision %d", errs.ErrCorrupt, event, record.Auto, record.Table, last)
		}
		r[record.Table] = max(last, record.Auto)
	}
	return err
}
