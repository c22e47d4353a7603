package engine

import "iter"

// Ref is embedded in every generated database, so that other packages of the runtime can reach its
// engine without the database gaining an exported name.
type Ref struct{ db *DB }

// A Holder embeds a Ref.
type Holder interface{ engine() *DB }

func (r Ref) engine() *DB { return r.db }

// NewRef returns a Ref to db.
func NewRef(db *DB) Ref { return Ref{db} }

// Of returns the engine of a generated database.
func Of(h Holder) *DB { return h.engine() }

// TableRef is embedded in a generated table, as Ref is in a database.
type TableRef struct{ table *Table }

// A TableHolder embeds a TableRef.
type TableHolder interface{ engineTable() *Table }

func (r TableRef) engineTable() *Table { return r.table }

// NewTableRef returns a TableRef to t.
func NewTableRef(t *Table) TableRef { return TableRef{t} }

// TableOf returns the engine's table behind a generated one.
func TableOf(h TableHolder) *Table { return h.engineTable() }

// A Step is a query, and the typed functions that package impl needs to narrow it by its next field.
type Step struct {
	Query
	Arg, Value, Next any
}

// Seal is embedded in every typed query. It holds the step, out of users' sight.
type Seal struct{ step *Step }

// Sealed is embedded in wt.Query, which only the runtime implements, so that it can gain methods.
type Sealed interface{ sealed() *Step }

func (s Seal) sealed() *Step { return s.step }

// NewSeal returns the seal of a step, which must not change once anyone else has the seal.
func NewSeal(step *Step) Seal { return Seal{step} }

// Unseal returns the step inside s.
func Unseal(s Seal) *Step { return s.step }

// EncodedRows streams the rows of a typed query without decoding them, unless it filters or sorts.
func EncodedRows(typed Sealed) iter.Seq[string] {
	return typed.sealed().Each
}
