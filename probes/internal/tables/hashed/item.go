// Package hashed is the table of package items with its unique string in a hash index.
package hashed

//go:generate go tool worktablegen

// An Item converts to and from items.Item.
type Item struct {
	ID    uint64 `wt:"pk"`
	Ref   string `wt:"unique,backend=hash"`
	Group uint64 `wt:"index"`
	Price uint64
	Stock uint64
	Note  string
}
