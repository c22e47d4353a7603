// Package rebuilt is the table of package items with secondary indexes that are rebuilt at open.
package rebuilt

//go:generate go tool worktablegen

// An Item converts to and from items.Item.
type Item struct {
	ID    uint64 `wt:"pk,persist"`
	Ref   string `wt:"unique,persist=false"`
	Group uint64 `wt:"index,persist=false"`
	Price uint64
	Stock uint64
	Note  string
}
