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
func (l *load) commit() error {
	db, err := browse.Load(l.ctx, l.Dir, l.plan, l.stored, l.writeOptions())
	if err != nil {
		return err
	}
	err = db.Update(func(tx engine.Scope) error {
		if err := l.checkUnchanged(db.Store()); err != nil {
			return err
		}
		table := tx.Handle(0)
		last := table.HighestRevision()
		return l.eachNew("write", func(_ uint32, row string) error {
			if l.keepsRevision(row, last) {
				return table.PutVerbatim(engine.DraftOf(row), engine.Upsert)
			}
			_, err := table.Put(engine.DraftOf(row), engine.Upsert) // check has found what may not be replaced
			return err
		})
	})
	return errors.Join(err, db.Close())
}

// keepsRevision reports whether a row has a revision, and goes into a table whose last one is 0. Such a
// table was never written, so it has given no revision that the row's could contradict.
func (l *load) keepsRevision(row string, last uint64) bool {
	if l.plan.Table.Revision == nil || last > 0 {
		return false
	}
	const unreachable = 1 << 62 // no table gives this many, and the counter must have room above it
	revision := binary.LittleEndian.Uint64([]byte(row[l.plan.RevisionOffset(row):][:8]))
	return 0 < revision && revision < unreachable
}

// revised returns a row with a revision, unless it keeps its own in a table whose last one is last.
func (l *load) revised(row string, last, revision uint64) string {
	if l.plan.Table.Revision == nil || l.keepsRevision(row, last) {
		return row
	}
	data := []byte(row)
	binary.LittleEndian.PutUint64(data[l.plan.RevisionOffset(row):], revision)
	return string(data)
}

// rewrite gives the store the whole of each table.
func (im *importing) rewrite(store *persist.Store, loads []*load) error {
	var tables []persist.Replacement
	for _, l := range loads {
		if err := l.checkUnchanged(store); err != nil {
			return err
		}
		tables = append(tables, persist.Replacement{Table: l.Table, Rows: func(last uint64, keep func(string) error, put func(_, _ string) error) error {
			return l.allRows(store, last, keep, put)
		}})
	}
	return store.ReplaceTables(im.ctx, tables...)
}

// allRows gives the rows that stay, and then the new ones.
func (l *load) allRows(store *persist.Store, last uint64, keep func(string) error, put func(before, after string) error) error {
	replaced, err := newSpool()
	if err != nil {
		return err
	}
	defer replaced.discard()
	var entries keyplan.Entries
	offsets := map[uint32]int64{} // in replaced, by the number of the new row
	err = store.Scan(l.ctx, l.Table, func(_ *keyplan.Plan, row string) error {
		number := l.numberOf(&entries, row)
		if number == storedRow {
			return keep(row)
		}
		if l.plan.Table.History == 0 {
			return nil // nothing needs the row
		}
		offsets[number] = replaced.bytes
		return replaced.add(0, row)
	})
	if err != nil {
		return err
	}
	return l.eachNew("write", func(number uint32, row string) (err error) {
		var before string
		if offset, replaces := offsets[number]; replaces {
			if before, err = replaced.at(offset); err != nil {
				return err
			}
		}
		return put(before, l.revised(row, last, last+1))
	})
}
