// Package table does the work on one stored table's files: loading, applying the log, moving
// pages, building indexes and verifying. What it writes is synced, and takes effect only when the
// caller publishes a manifest that names it.
package table

import (
	"fmt"

	"github.com/worktable/worktable/persist/internal/format"
)

// A Reader reads tables.
type Reader struct {
	format.Dir
	// Tick is called between small steps with the units of work done since. An error ends the work.
	// It must be safe for concurrent use.
	Tick func(units int64) error
}

// A Writer writes tables. Only one works in a store at a time.
type Writer struct {
	Reader
	NextFile     *uint64
	PageRows     int   // 0: the default
	SegmentBytes int64 // 0: in proportion to the table
}

func (w Writer) newFile() uint64 {
	*w.NextFile++
	return *w.NextFile - 1
}

// Scan streams a table's rows in the order of their links, with changes, which may be nil, applied.
// A row is good only during the call. It ticks once for each stored row.
func (r Reader) Scan(t *format.Table, changes *Changes, visit func(link uint32, row string) error) error {
	pages := r.NewPageReader()
	defer pages.Close()
	pending := changes.final()
	err := r.EachPage(t, func(p format.Page) error {
		rows, err := pages.Rows(p, t.Plan)
		if err == nil {
			err = overlay(rows, pending.takeBelow(p.Last+1), nil, visit)
		}
		if err != nil {
			return err
		}
		return r.Tick(int64(p.Rows))
	})
	if err != nil {
		return err
	}
	return overlay(nil, pending, nil, visit)
}

// named adds the table's name to an error.
func named(t *format.Table, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", t.Schema.Name, err)
}
