package importer

import (
	"encoding/binary"
	"errors"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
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
		last := table.HighestRevision()
		return im.eachNew("write", func(_ uint32, row string) error {
			if im.keepsRevision(row, last) {
				return table.PutVerbatim(scratch, row, engine.Upsert)
			}
			_, err := table.Put(scratch, row, engine.Upsert) // check has found what may not be replaced
			return err
		})
	})
	return errors.Join(err, db.Close())
}

// keepsRevision reports whether a row has a revision, and goes into a table whose last one is 0. Such a
// table was never written, so it has given no revision that the row's could contradict.
func (im *importing) keepsRevision(row string, last uint64) bool {
	if im.plan.Table.Revision == nil || last > 0 {
		return false
	}
	const unreachable = 1 << 62 // no table gives this many, and the counter must have room above it
	revision := binary.LittleEndian.Uint64([]byte(row[im.plan.RevisionOffset(row):][:8]))
	return 0 < revision && revision < unreachable
}

// revised returns a row with a revision, unless it keeps its own in a table whose last one is last.
func (im *importing) revised(row string, last, revision uint64) string {
	if im.plan.Table.Revision == nil || im.keepsRevision(row, last) {
		return row
	}
	data := []byte(row)
	binary.LittleEndian.PutUint64(data[im.plan.RevisionOffset(row):], revision)
	return string(data)
}

// rewrite gives the store the rows that stay, and then the new ones, as the whole of the table.
func (im *importing) rewrite(store *persist.Store) error {
	if err := im.checkUnchanged(store); err != nil {
		return err
	}
	replaced, err := newSpool()
	if err != nil {
		return err
	}
	defer replaced.discard()
	return store.ReplaceRows(im.ctx, im.Table, func(last uint64, keep func(string) error, put func(before, after string) error) error {
		var entries keyplan.Entries
		offsets := map[uint32]int64{} // in replaced, by line
		err := store.Scan(im.ctx, im.Table, func(_ *keyplan.Plan, row string) error {
			line := im.lineOf(&entries, row)
			if line == noLine {
				return keep(row)
			}
			if im.plan.Table.History == 0 {
				return nil // nothing needs the row
			}
			offsets[line] = replaced.bytes
			return replaced.add(line, row)
		})
		if err != nil {
			return err
		}
		return im.eachNew("write", func(line uint32, row string) (err error) {
			var before string
			if offset, replaces := offsets[line]; replaces {
				if before, err = replaced.at(offset); err != nil {
					return err
				}
			}
			return put(before, im.revised(row, last, last+1))
		})
	})
}
