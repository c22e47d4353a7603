// Package migrated changes both of package first's tables, so that their rows are rewritten.
package migrated

//go:generate go tool worktablegen

// Account needs a migration, which turns Balance into Cents.
type Account struct {
	ID    uint64 `wt:"pk,auto,backend=congee,persist,history=24h,version=2"`
	Name  string `wt:"unique,backend=arctic"`
	Group uint8  `wt:"index,backend=btree"`
	Cents int64
	Note  string
	Rev   uint64 `wt:"revision"`
}

// Entry has another primary key, and a wider Amount.
type Entry struct {
	Code   uint32 `wt:"pk,backend=btree,persist"`
	Ref    string `wt:"unique,backend=arctic"`
	Amount int64
}
