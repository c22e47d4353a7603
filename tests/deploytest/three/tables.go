// Package three follows package one, and moves the lines of orders into a table of their own.
package three

//go:generate go tool worktablegen

type Order struct {
	ID    uint32 `wt:"pk,auto,persist,version=2"`
	Title string
	Stock uint32 `wt:"index,ref=User"` // now who keeps it
}

type Line struct {
	ID    uint32 `wt:"pk,auto,persist"`
	Order uint32 `wt:"index,ref=Order,cascade"`
	Item  string `wt:"unique"`
}

type User struct {
	ID   uint32 `wt:"pk,persist,history=24h"`
	Name string
	Rev  uint64 `wt:"revision"`
}

// Notice lives only in memory.
type Notice struct {
	Text string `wt:"pk,persist=false"`
}
