package engine

import "unsafe"

// Generated types embed the types of this file, so that other packages of the runtime can reach the engine
// without a database, a table or a query gaining an exported name.
//
// None of them names a type of the engine, in a field or a method. The compiler reads all the types that it can
// reach from those that a package uses, and compiles the generic ones among them again. For the engine's, that
// would be most of the time of every package that imports some tables.

// Ref is embedded in every generated database.
type Ref struct{ db any }

// A Holder embeds a Ref.
type Holder interface{ ref() Ref }

func (r Ref) ref() Ref { return r }

// NewRef returns a Ref to db.
func NewRef(db *DB) Ref { return Ref{db} }

// Of returns the engine of a generated database.
func Of(h Holder) *DB {
	db, _ := h.ref().db.(*DB)
	return db
}

// TableRef is all that a generated table holds. It is one word, so that a table goes into an interface without an
// allocation. The cast back is sound because only NewTableRef sets it.
type TableRef struct{ handle unsafe.Pointer }

// A TableHolder embeds a TableRef.
type TableHolder interface{ tableRef() TableRef }

func (r TableRef) tableRef() TableRef { return r }

// NewTableRef returns a TableRef to h.
func NewTableRef(h *Handle) TableRef { return TableRef{unsafe.Pointer(h)} }

// HandleOf is the inverse of NewTableRef.
func HandleOf(r TableRef) *Handle { return (*Handle)(r.handle) }

// TableOf returns the engine's table behind a generated one, or nil if that is the zero value.
func TableOf(h TableHolder) *Table {
	if handle := HandleOf(h.tableRef()); handle != nil {
		return handle.table
	}
	return nil
}

// Scope returns the scope that h is from.
func (h *Handle) Scope() Scope {
	return Scope{db: h.table.db, view: h.view, tx: h.tx, anchor: h.anchor, latest: h.latest}
}

// Seal is all that a generated query holds.
type Seal struct{ query any }

// Sealed is embedded in wt.Query, which only generated code implements, so that it can gain methods.
type Sealed interface{ sealed() *Seal }

func (s *Seal) sealed() *Seal { return s }

// Seal returns the seal of a query that Next has just made. The query must not change once a user has it.
func (q *Query) Seal() *Seal {
	q.seal.query = q
	return &q.seal
}

// Unseal returns the Query inside a generated one.
func Unseal(s Sealed) *Query { return s.sealed().query.(*Query) }
