// Package first is the release that every test starts from.
package first

//go:generate go tool worktablegen

type Item struct {
	ID      uint32 `wt:"pk,auto,persist"`
	SKU     string `wt:"index"`
	Shelf   int16  `wt:"index,backend=btree"`
	Price   string
	Comment string
	Parts   []Part
}

type Part struct {
	Name   string
	Weight float32
}

type Owner struct {
	Name  string `wt:"pk,persist"`
	Email string `wt:"unique"`
}
