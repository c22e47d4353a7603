package engine

import (
	"errors"
	"iter"

	"github.com/worktable/worktable/wal/errs"
)

// A Replica is the sole right to write to a database whose contents come from a replicated log.
type Replica struct {
	db      *DB
	writing bool // guarded by the transaction lock
}

// A reservation is the refusal of a table that belongs to a replica.
type reservation struct {
	error
	owner *Replica
}

func (r *reservation) Unwrap() error { return r.error }

// transactionRefusal returns why the running transaction, which holds the gate, may not write.
func (t *Table) transactionRefusal() error {
	if r, ok := t.gate.refusal.(*reservation); ok && r.owner.writing { //nolint:errorlint // a reservation is never wrapped
		return nil
	}
	return t.gate.refusal
}

// Reserve makes an empty database in memory refuse every write but the replica's.
func (db *DB) Reserve() (*Replica, error) {
	if db.store != nil {
		return nil, errors.New("the database is stored, but a replica's state comes from its log alone: pass one from NewDB, not OpenDB")
	}
	r := &Replica{db: db}
	return r, db.Update(func(s Scope) error {
		for _, t := range db.tables {
			used := s.tx.mustUse(t).auto != 0 || t.rowCount() != 0
			if t.gate.refusal != nil {
				return errors.New("the database has been given to a node before: pass a new one from NewDB")
			}
			if used {
				return t.Errorf("it has been written to, but a replica's state comes from its log alone: pass an empty database from NewDB")
			}
		}
		for _, t := range db.tables {
			t.gate.refusal = &reservation{t.Errorf("a replicated database is %w: propose a command instead", errs.ErrReadOnly), r}
			t.replicated.Store(true)
		}
		return nil
	})
}

// Replicated reports whether the table belongs to a replica.
func (h *Handle) Replicated() bool { return h.table.replicated.Load() }

// Release undoes Reserve.
func (r *Replica) Release() {
	_ = r.db.Update(func(s Scope) error { // a closed database refuses writes anyway
		for _, t := range r.db.tables {
			s.tx.mustUse(t)
			t.gate.refusal = nil
			t.replicated.Store(false)
		}
		return nil
	})
}

// Permit lets fn write. It must be called from a transaction's callback.
func (r *Replica) Permit(fn func() error) error {
	r.writing = true
	defer func() { r.writing = false }()
	return fn()
}

// ReplaceAll makes valid rows, in any order, the whole of the table, and leaves alone those that it
// has already. It needs a transaction that is rolled back if it fails. Nothing of a replica goes to
// a store's log, so the limit on a commit does not apply.
func (h *Handle) ReplaceAll(s *Scratch, rows iter.Seq2[string, error], auto uint64) error {
	t := h.table
	w, err := h.tx.write(t)
	if err != nil {
		return err
	}
	w.auto = auto
	kept := make([]bool, t.links.end())
	for row, err := range rows {
		if err != nil {
			return err
		}
		contested := len(w.contested)
		link, err := w.adopt(s, row)
		if err != nil {
			return err
		}
		if more := int(link) + 1 - len(kept); more > 0 {
			kept = append(kept, make([]bool, more)...)
		}
		if kept[link] {
			key, _ := s.primaryKey(t, row) // adopt has made it once
			return t.duplicate(t.indexes[0], key)
		}
		kept[link] = true
		// One holder of a unique key may be an old row that has yet to go.
		if err := w.checkContested(s, contested, 2); err != nil {
			return err
		}
	}
	for link, keep := range kept {
		if old := t.current.load(uint32(link)); old != nil && !keep {
			if err := w.set(s, uint32(link), old, nil); err != nil {
				return err
			}
		}
	}
	return w.checkContested(s, 0, 1)
}

// adopt stores a copy of row under the primary key that it has, even if that is a zero automatic one.
func (w *txTable) adopt(s *Scratch, row string) (link uint32, err error) {
	t := w.table
	key, err := s.primaryKey(t, row)
	if err != nil {
		return 0, err
	}
	if t.plan.Table.Auto {
		w.auto = max(w.auto, t.plan.AutoValue(row))
	}
	link, known := t.indexes[0].entries.Get(key)
	if known {
		if before := w.versionAt(link, latestStep); before.row() != row {
			err = w.set(s, link, before, newVersion(row))
		}
		return link, err
	}
	if link, err = t.takeLink(); err != nil {
		return 0, err
	}
	if err := w.set(s, link, nil, newVersion(row)); err != nil {
		t.links.give(link)
		return 0, err
	}
	t.indexes[0].entries.Insert(key, link)
	return link, nil
}
