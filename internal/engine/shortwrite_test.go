package engine

import (
	"errors"
	"testing"

	"github.com/worktable/worktable/wal/errs"
)

func TestAShortWriteLooksAgainUnderItsStripe(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*DB, items) error
		want      error
	}{
		"a move":   {meanwhile: func(_ *DB, h items) error { return h.upsert(newItem(1).named("b").inGroup(9)) }},
		"a repack": {meanwhile: func(db *DB, _ items) error { return repackNow(db, 0) }},
		"a transaction": {meanwhile: func(db *DB, _ items) error {
			return update(db, func(tx items) error { return tx.upsert(newItem(1).named("b")) })
		}},
		"a reused link": {func(_ *DB, h items) error { return errors.Join(h.remove(1), h.upsert(newItem(2))) }, errs.ErrNotFound},
		"a close":       {func(db *DB, _ items) error { return db.Close() }, errs.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			db, live := newItems(t)
			must(t, live.upsert(newItem(1).named("a")))
			at(t, afterGuess, func() { must(t, c.meanwhile(db, live)) })
			err := live.write(Update, newItem(1).named("a").noting(7))
			if c.want != nil {
				wantError(t, "the update", err, c.want)
				wantEqual(t, "the note", live.get(1).Note, 0)
				return
			}
			must(t, errors.Join(err, db.Verify(t.Context())))
			wantEqual(t, "the note", live.getByName("a").Note, 7)
		})
	}
}

func TestAShortModifyKeepsAWriteThatCameFirst(t *testing.T) {
	_, live := newItems(t)
	must(t, live.upsert(newItem(1)))
	at(t, afterGuess, func() { must(t, live.upsert(newItem(1).noting(10))) })
	must(t, live.modify(1, func(it item) item { return it.noting(it.Note + 1) }))
	wantEqual(t, "the note", live.get(1).Note, 11)
}

func TestAShortWriteLeavesAnOpenViewItsRow(t *testing.T) {
	db, live := newItems(t)
	must(t, live.upsert(newItem(1).noting(1)))
	view := openView(t, db)
	at(t, afterGuess, func() {})
	must(t, live.upsert(newItem(1).noting(2)))
	wantEqual(t, "the note in the view", view.get(1).Note, 1)
	wantEqual(t, "the note in a later view", openView(t, db).get(1).Note, 2)
}
