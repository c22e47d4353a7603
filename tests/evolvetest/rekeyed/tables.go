// Package rekeyed changes the primary key and the indexes, and no field.
package rekeyed

//go:generate go tool worktablegen

type Item struct {
	ID      uint32 `wt:"unique,backend=btree"`
	SKU     string `wt:"pk,persist"`
	Shelf   int16  `wt:"index,backend=arctic"`
	Price   string `wt:"index,persist=false"`
	Comment string
	Parts   []Part
}

type Part struct {
	Name   string
	Weight float32
}

type Owner struct {
	Name  string `wt:"pk,persist,backend=btree"`
	Email string `wt:"unique,backend=hash"`
}
