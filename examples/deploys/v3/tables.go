// Package v3 is the third release.
package v3

//go:generate go tool worktablegen

// Order has given its note to a table of its own.
type Order struct {
	ID      uint64 `wt:"pk,auto,persist,version=2,history=24h"`
	Product string `wt:"index"`
	Rev     uint64 `wt:"revision"`
}

// Note is one of any number of notes on an order.
type Note struct {
	ID    uint64 `wt:"pk,auto,persist,history=24h"`
	Order uint64 `wt:"index,ref=Order,cascade"`
	Text  string
	Rev   uint64 `wt:"revision"`
}
