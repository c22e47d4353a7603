// Package first is the crash tests' program as it starts, with an index on every backend.
package first

//go:generate go tool worktablegen

// Account has a congee primary key, and keeps history.
type Account struct {
	ID      uint64 `wt:"pk,auto,backend=congee,persist,history=24h"`
	Name    string `wt:"unique,backend=arctic"`
	Group   uint8  `wt:"index,backend=btree"`
	Balance int64  `wt:"index,persist=false"`
	Note    string
	Rev     uint64 `wt:"revision"`
}

// Entry has an arctic primary key.
type Entry struct {
	Ref    string `wt:"pk,backend=arctic,persist"`
	Code   uint32 `wt:"unique,backend=congee"`
	Amount int32
}
