package engine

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

// Seal is embedded in every generated query. It holds the Query, out of users' sight.
type Seal struct{ query Query }

// Sealed is embedded in wt.Query, which only generated code implements, so that it can gain methods.
type Sealed interface{ sealed() *Query }

func (s *Seal) sealed() *Query { return &s.query }

// Unseal returns the Query inside a generated one. It must not change once a user has it.
func Unseal(s Sealed) *Query { return s.sealed() }
