package impl

import (
	"errors"

	"github.com/worktable/worktable/internal/engine"
)

// A Table is one table in one scope. The generated methods of the same names say what its methods do.
type Table[R, K any] struct {
	handle engine.Handle
	def    *Def[R, K]
}

// Bind returns the table with the given number.
func Bind[R, K any](s Scope, number int, def *Def[R, K]) Table[R, K] {
	return Table[R, K]{s.Handle(number), def}
}

// Insert adds a row.
func (t *Table[R, K]) Insert(row R) (K, error) { return t.putKeyed(&row, engine.Insert) }

// Upsert adds or replaces a row.
func (t *Table[R, K]) Upsert(row R) (K, error) { return t.putKeyed(&row, engine.Upsert) }

// Update replaces a row.
func (t *Table[R, K]) Update(row R) error {
	_, err := t.put(&row, engine.Update)
	return err
}

func (t *Table[R, K]) putKeyed(row *R, mode engine.Mode) (key K, err error) {
	given, err := t.put(row, mode)
	switch {
	case err != nil:
		return key, err
	case given != 0:
		return t.def.AutoKey(given), nil
	}
	return t.def.Key(*row), nil
}

func (t *Table[R, K]) put(row *R, mode engine.Mode) (given uint64, err error) {
	w := borrowWorkspace()
	encoded, err := t.def.codec.encoded(w, row, t.handle.Replicated())
	if err == nil {
		given, err = t.handle.Put(&w.scratch, encoded, mode)
	}
	w.giveBack()
	return given, err
}

// InsertMany adds all the rows or none.
func (t *Table[R, K]) InsertMany(rows []R) ([]K, error) {
	w := borrowWorkspace()
	defer w.giveBack()
	keys := make([]K, len(rows))
	err := t.handle.Transact(func(h engine.Handle) error {
		return h.InsertAll(&w.scratch, len(rows),
			func(i int) (string, error) {
				keys[i] = t.def.Key(rows[i])
				return t.def.codec.encoded(w, &rows[i], h.Replicated())
			},
			func(i int, given uint64) { keys[i] = t.def.AutoKey(given) })
	})
	if err != nil {
		return nil, err
	}
	return keys, nil
}

// Modify changes a row atomically.
func (t *Table[R, K]) Modify(key K, change func(*R) error) error {
	w := borrowWorkspace()
	defer w.giveBack()
	args := t.keyArgs(w, key)
	for {
		basis, err := t.handle.Basis(&w.scratch, args)
		if err != nil {
			return err
		}
		row := t.def.codec.decoded(basis)
		if err := change(row); err != nil {
			return t.handle.Abandon(err)
		}
		encoded, err := t.def.codec.encoded(w, row, t.handle.Replicated())
		if err == nil {
			err = t.handle.Replace(&w.scratch, basis, encoded)
		}
		if err == nil || !errors.Is(err, engine.ErrChanged) {
			return err
		}
	}
}

// Delete removes a row.
func (t *Table[R, K]) Delete(key K) error {
	w := borrowWorkspace()
	err := t.handle.Delete(&w.scratch, t.keyArgs(w, key))
	w.giveBack()
	return err
}

func (t *Table[R, K]) keyArgs(w *workspace, key K) []Arg {
	w.args.list = w.args.list[:0]
	t.def.KeyArgs(&w.args, key)
	return w.args.list
}

// Len returns the number of rows.
func (t *Table[R, K]) Len() int { return t.handle.Len() }

// By returns every row of an index, in its order.
func (t *Table[R, K]) By(index int) Query[R] {
	return Query[R]{seal: seal{}, handle: t.handle, codec: &t.def.codec, span: engine.Span{Index: index}, limit: unlimited}
}

// CongeeInt returns the encoded row with a key, in a congee index on one integer.
func (t *Table[R, K]) CongeeInt(index int, v uint64) (string, bool) {
	return t.handle.CongeeInt(index, v)
}

// ArcticString returns the encoded row with a key, in an arctic index on one unfolded string.
func (t *Table[R, K]) ArcticString(index int, v string) (string, bool) {
	return t.handle.ArcticString(index, v)
}

// Congee returns the encoded row with a key, in any unique congee index.
func (t *Table[R, K]) Congee(index int, args ...Arg) (string, bool) {
	return t.handle.Congee(index, args...)
}

// Arctic returns the encoded row with a key, in any unique arctic index.
func (t *Table[R, K]) Arctic(index int, args ...Arg) (string, bool) {
	return t.handle.Arctic(index, args...)
}

// BTree returns the encoded row with a key, in a unique B-tree index.
func (t *Table[R, K]) BTree(index int, args ...Arg) (string, bool) {
	return t.handle.BTree(index, args...)
}

// Hash returns the encoded row with a key, in a hash index.
func (t *Table[R, K]) Hash(index int, args ...Arg) (string, bool) {
	return t.handle.Hash(index, args...)
}
