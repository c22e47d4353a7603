package impl

import (
	"unsafe"

	"github.com/worktable/worktable/internal/engine"
)

// A Table is one table in one scope. The generated methods of the same names say what its methods do.
// It has no type parameters, which Go would compile again for each table and in each package that uses one.
type Table struct {
	handle engine.Handle
	row    *rowType
}

// Bind fills in every table of a scope.
func Bind(tables []Table, s Scope) {
	for number := range tables {
		h := s.Handle(number)
		tables[number] = Table{h, rowTypeOf(h.Table())}
	}
}

func rowTypeOf(t *engine.Table) *rowType { return t.Codec.Owner.(*rowType) }

// A TableRef makes the generated table that embeds it a wt.Table.
type TableRef = engine.TableRef

// RefOf returns the TableRef of a table.
func RefOf(t *Table) TableRef { return engine.NewTableRef(&t.handle) }

// TableOf is the inverse of RefOf. The cast is sound because the handle is a Table's first field.
func TableOf(ref TableRef) *Table { return (*Table)(unsafe.Pointer(engine.HandleOf(ref))) }

// ScopeOf returns the scope that a table is from.
func ScopeOf(ref TableRef) Scope { return engine.HandleOf(ref).Scope() }

// Len returns the number of rows.
func (t *Table) Len() int { return t.handle.Len() }

// Revision returns the table's last revision.
func (t *Table) Revision() uint64 { return t.handle.Revision() }

// By returns every row of an index, in its order.
//
//go:noinline
func (t *Table) By(index int) *engine.Query {
	q := t.handle.By(index)
	return q.Next()
}

// Insert adds a row, and returns the automatic key that it was given, or 0. Like the other writes, it takes the
// results of Table.FinishRow.
func (t *Table) Insert(row Draft, refusal error) (auto uint64, err error) {
	written, err := t.put(row, refusal, engine.Insert)
	return written.AutoKey, err
}

// Upsert adds or replaces a row, and returns what Insert does.
func (t *Table) Upsert(row Draft, refusal error) (auto uint64, err error) {
	written, err := t.put(row, refusal, engine.Upsert)
	return written.AutoKey, err
}

// Update replaces a row.
func (t *Table) Update(row Draft, refusal error) error {
	_, err := t.put(row, refusal, engine.Update)
	return err
}

// UpdateIf replaces a row that still has the revision in the new one, and returns its next revision.
func (t *Table) UpdateIf(row Draft, refusal error) (uint64, error) {
	written, err := t.put(row, refusal, engine.IfRevision)
	return written.Revision, err
}

func (t *Table) put(row Draft, refusal error, mode engine.Mode) (engine.Written, error) {
	if refusal != nil {
		return engine.Written{}, refusal
	}
	return t.handle.Put(row, mode)
}

// InsertMany adds all the rows or none. keyOf gives the key of a row from what Insert would have returned.
//
//go:noinline
func InsertMany[R, K any](t *Table, rows []R, keyOf func(row *R, auto uint64) K) ([]K, error) {
	autos, err := t.insertMany(len(rows), func(i int) any { return &rows[i] })
	if err != nil {
		return nil, err
	}
	keys := make([]K, len(rows))
	for i := range keys {
		keys[i] = keyOf(&rows[i], autos[i])
	}
	return keys, nil
}

func (t *Table) insertMany(count int, row func(i int) any) (autos []uint64, err error) {
	w := borrowWorkspace()
	defer w.giveBack()
	autos = make([]uint64, count)
	return autos, t.handle.Transact(func(h engine.Handle) error {
		encoded := func(i int) (string, error) { return t.row.encoded(w, row(i), h.Table().Replicated()) }
		return h.InsertAll(&w.scratch, count, encoded, func(i int, auto uint64) { autos[i] = auto })
	})
}

// Modify changes a row atomically. The any is a pointer to it.
func (t *Table) Modify(change func(row any) error, key ...Arg) error {
	w := borrowWorkspace()
	defer w.giveBack()
	return t.handle.Modify(&w.scratch, key, t.row.changer(w, t.handle.Table().Replicated(), change))
}

// Delete removes a row.
func (t *Table) Delete(key ...Arg) error {
	w := borrowWorkspace()
	err := t.handle.Delete(&w.scratch, key)
	w.giveBack()
	return err
}

// DeleteIf removes a row that still has the revision.
func (t *Table) DeleteIf(revision uint64, key ...Arg) error {
	w := borrowWorkspace()
	err := t.handle.DeleteIf(&w.scratch, key, revision)
	w.giveBack()
	return err
}
