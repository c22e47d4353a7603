package impl

import (
	"iter"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
)

// A Table is one table in one scope. The generated methods of the same names say what its methods do.
type Table[R, K any] struct {
	core tableCore
	def  *Def[R, K]
}

// Bind returns the table with the given number.
func Bind[R, K any](s Scope, number int, def *Def[R, K]) Table[R, K] {
	return Table[R, K]{tableCore{s.Handle(number), &def.row}, def}
}

// A TableRef makes the generated table that embeds it a wt.Table.
type TableRef = engine.TableRef

// RefOf returns the TableRef of the table with the given number.
func RefOf(s Scope, number int) TableRef {
	h := s.Handle(number)
	return engine.NewTableRef(h.Table())
}

// Insert adds a row.
func (t *Table[R, K]) Insert(row R) (K, error) { return t.put(&row, engine.Insert) }

// Upsert adds or replaces a row.
func (t *Table[R, K]) Upsert(row R) (K, error) { return t.put(&row, engine.Upsert) }

// Update replaces a row.
func (t *Table[R, K]) Update(row R) error {
	_, err := t.put(&row, engine.Update)
	return err
}

//go:noinline
func (t *Table[R, K]) put(row *R, mode engine.Mode) (key K, err error) {
	w := t.core.startRow()
	t.def.Encode(&w.encoder, *row)
	written, err := t.core.put(w, mode)
	switch {
	case err != nil || mode == engine.Update:
		return key, err
	case written.AutoKey != 0:
		return t.def.AutoKey(written.AutoKey), nil
	}
	return t.def.Key(*row), nil
}

// InsertMany adds all the rows or none.
//
//go:noinline
func (t *Table[R, K]) InsertMany(rows []R) ([]K, error) {
	keys := make([]K, len(rows))
	err := t.core.insertMany(len(rows),
		func(e *Encoder, i int) {
			keys[i] = t.def.Key(rows[i])
			t.def.Encode(e, rows[i])
		},
		func(i int, given uint64) { keys[i] = t.def.AutoKey(given) })
	if err != nil {
		return nil, err
	}
	return keys, nil
}

// Modify changes a row atomically.
//
//go:noinline
func (t *Table[R, K]) Modify(key K, change func(*R) error) error {
	w := startKey()
	t.def.KeyArgs(&w.args, key)
	return t.core.modify(w, func(row any) error { return change(row.(*R)) })
}

// Delete removes a row.
//
//go:noinline
func (t *Table[R, K]) Delete(key K) error {
	w := startKey()
	t.def.KeyArgs(&w.args, key)
	return t.core.delete(w)
}

// Len returns the number of rows.
func (t *Table[R, K]) Len() int { return t.core.handle.Len() }

// By returns every row of an index, in its order.
func (t *Table[R, K]) By(index int) Query[R] { return Query[R]{t.core.by(index)} }

// The point reads return the encoded row with a key in a unique index. They are named after backends, but
// each serves any backend: they differ only in how they take the key.

// CongeeInt reads through an index on one integer.
func (t *Table[R, K]) CongeeInt(index int, v uint64) (string, bool) {
	return t.core.handle.GetInteger(index, v)
}

// ArcticString reads through an index on one string.
func (t *Table[R, K]) ArcticString(index int, v string) (string, bool) {
	return t.core.handle.GetText(index, v)
}

// Congee reads through any index.
func (t *Table[R, K]) Congee(index int, args ...Arg) (string, bool) {
	return t.core.handle.Get(index, args...)
}

// Arctic is Congee.
func (t *Table[R, K]) Arctic(index int, args ...Arg) (string, bool) {
	return t.core.handle.Get(index, args...)
}

// BTree is Congee.
func (t *Table[R, K]) BTree(index int, args ...Arg) (string, bool) {
	return t.core.handle.Get(index, args...)
}

// Hash is Congee.
func (t *Table[R, K]) Hash(index int, args ...Arg) (string, bool) {
	return t.core.handle.Get(index, args...)
}

// The calls below are for tables with revisions. They are functions, since a method is compiled for every
// table whether or not it is used.

// Revision returns the table's last revision.
func Revision[R, K any](t *Table[R, K]) uint64 { return t.core.handle.Revision() }

// UpdateIf replaces a row that still has the revision in row, and returns its new one.
func UpdateIf[R, K any](t *Table[R, K], row R) (uint64, error) {
	w := t.core.startRow()
	t.def.Encode(&w.encoder, row)
	written, err := t.core.put(w, engine.IfRevision)
	return written.Revision, err
}

// DeleteIf removes a row that still has the revision.
func DeleteIf[R, K any](t *Table[R, K], key K, revision uint64) error {
	w := startKey()
	t.def.KeyArgs(&w.args, key)
	return t.core.deleteIf(w, revision)
}

// History streams a row's kept changes, oldest first.
func History[R, K any](t *Table[R, K], key K) iter.Seq[wt.Change[R]] {
	return func(yield func(wt.Change[R]) bool) {
		w := startKey()
		t.def.KeyArgs(&w.args, key)
		var change wt.Change[R]
		t.core.history(w, func(c engine.Change) bool {
			change.Kind, change.Revision, change.Last = t.core.row.decodeChange(c, &change.Old, &change.New)
			return yield(change)
		})
	}
}
