package importer

import (
	"encoding/binary"
	"errors"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/schema"
)

// commit writes the rows in one transaction, as a program would.
func (im *importing) commit() error {
	db, err := browse.Load(im.ctx, im.Dir, im.plan, im.stored, im.writeOptions())
	if err != nil {
		return err
	}
	err = db.Update(func(tx engine.Scope) error {
		if err := im.checkUnchanged(db.Store()); err != nil {
			return err
		}
		table, scratch := tx.Handle(0), new(engine.Scratch)
		// A table that was never written has given no revision that the rows' own could contradict.
		keepRevisions := im.plan.Table.Revision != nil && table.Revision() == 0
		return im.eachNew("write", func(_ uint32, row string) error {
			if keepRevisions && im.hasRevision(row) {
				return table.PutVerbatim(scratch, row, engine.Upsert)
			}
			_, err := table.Put(scratch, row, engine.Upsert) // check has found what may not be replaced
			return err
		})
	})
	return errors.Join(err, db.Close())
}

// hasRevision reports whether a row has one that a table could have given.
func (im *importing) hasRevision(row string) bool {
	const unreachable = 1 << 62
	revision := binary.LittleEndian.Uint64([]byte(row[im.plan.RevisionOffset(row):][:8]))
	return 0 < revision && revision < unreachable
}

// rewrite gives the store the rows that stay, and then the new ones, as the whole of the table.
func (im *importing) rewrite(store *persist.Store) error {
	if err := im.checkUnchanged(store); err != nil {
		return err
	}
	return store.ReplaceRows(im.ctx, im.Table, func(add func(row string) error) error {
		var entries schema.Entries
		err := store.Scan(im.ctx, im.Table, func(_ *schema.Plan, row string) error {
			if im.lineOf(&entries, row) != noLine {
				return nil
			}
			return add(row)
		})
		if err != nil {
			return err
		}
		return im.eachNew("write", func(_ uint32, row string) error { return add(row) })
	})
}
