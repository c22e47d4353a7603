// Package one is the first release.
package one

import "strings"

//go:generate go tool worktablegen

type Order struct {
	ID    uint32 `wt:"pk,auto,persist"`
	Title string `wt:"index=Loud()"`
	Stock int16
	Lines []Line
	Attrs Attrs `wt:"codec=json"`
}

func (o *Order) Loud() string { return strings.ToUpper(o.Title) }

type Line struct{ Item string }

type Attrs struct {
	Colour string
	Parts  []struct{ Name string }
}

type User struct {
	ID   uint32 `wt:"pk,persist,history=24h"`
	Name string
	Rev  uint64 `wt:"revision"`
}
