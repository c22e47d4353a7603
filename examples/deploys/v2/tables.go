// Package v2 is the second release.
package v2

//go:generate go tool worktablegen

// Order has renamed Item, and gained a note.
type Order struct {
	ID      uint64 `wt:"pk,auto,persist"`
	Product string `wt:"was=Item;index"`
	Note    string
}
