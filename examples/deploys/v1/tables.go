// Package v1 is the first release.
package v1

//go:generate go tool worktablegen

// Order is an order for one item.
type Order struct {
	ID   uint64 `wt:"pk,auto,persist"`
	Item string
}
