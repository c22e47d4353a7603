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

// StartRow returns a workspace to encode a row in. Insert, Upsert, Update or UpdateIf then takes it back.
func (t *Table) StartRow() *Workspace {
	w := borrowWorkspace()
	w.startRow(t.handle.Table().Replicated())
	return w
}

func (t *Table) put(w *Workspace, mode engine.Mode) (written engine.Written, err error) {
	encoded, err := w.finishRow(t.row)
	if err == nil {
		written, err = t.handle.Put(&w.scratch, encoded, mode)
	}
	w.giveBack()
	return written, err
}

// Insert adds a row, and returns the automatic key that it was given, or 0.
func (t *Table) Insert(w *Workspace) (auto uint64, err error) {
	written, err := t.put(w, engine.Insert)
	return written.AutoKey, err
}

// Upsert adds or replaces a row, and returns what Insert does.
func (t *Table) Upsert(w *Workspace) (auto uint64, err error) {
	written, err := t.put(w, engine.Upsert)
	return written.AutoKey, err
}

// Update replaces a row.
func (t *Table) Update(w *Workspace) error {
	_, err := t.put(w, engine.Update)
	return err
}

// UpdateIf replaces a row that still has the revision in the new one, and returns its next revision.
func (t *Table) UpdateIf(w *Workspace) (uint64, error) {
	written, err := t.put(w, engine.IfRevision)
	return written.Revision, err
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
