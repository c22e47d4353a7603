// Package renamed gives one of package migrated's tables a new name and other indexes.
package renamed

//go:generate go tool worktablegen

// Customer was called Account.
type Customer struct {
	ID    uint64 `wt:"pk,auto,backend=congee,persist,history=24h,version=2"`
	Name  string `wt:"unique,backend=btree"`
	Group uint8
	Cents int64 `wt:"index,backend=arctic"`
	Note  string
	Rev   uint64 `wt:"revision"`
}

// Entry is unchanged.
type Entry struct {
	Code   uint32 `wt:"pk,backend=btree,persist"`
	Ref    string `wt:"unique,backend=arctic"`
	Amount int64
}
