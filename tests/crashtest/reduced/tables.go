// Package reduced is package renamed without Entry, and so may drop that table.
package reduced

//go:generate go tool worktablegen

// Customer is unchanged.
type Customer struct {
	ID    uint64 `wt:"pk,auto,backend=congee,persist,history=24h,version=2"`
	Name  string `wt:"unique,backend=btree"`
	Group uint8
	Cents int64 `wt:"index,backend=arctic"`
	Note  string
	Rev   uint64 `wt:"revision"`
}
