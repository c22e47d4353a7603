// Package slim has lost fields, and no longer declares Owner.
package slim

//go:generate go tool worktablegen

type Item struct {
	ID    uint32 `wt:"pk,auto,persist"`
	SKU   string
	Shelf int16
	Price string
	Parts []Part
}

type Part struct {
	Name string
}
