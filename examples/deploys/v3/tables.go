// Package v3 is the third release.
package v3

//go:generate go tool worktablegen

// Order has given its note to a table of its own.
type Order struct {
	ID      uint64 `wt:"pk,auto,persist,version=2"`
	Product string `wt:"index"`
}

// Note is one of any number of notes on an order.
type Note struct {
	ID    uint64 `wt:"pk,auto,persist"`
	Order uint64 `wt:"index,ref=Order,cascade"`
	Text  string
}
