package main

import "time"

//go:generate go tool worktablegen

// A Page is what someone wants published.
type Page struct {
	Name string `wt:"pk,persist,history=24h"`
	Rev  uint64 `wt:"revision"`
	Text string
}

// A Task says that a page's file may differ from the page.
type Task struct {
	Page     string    `wt:"pk,persist"`
	Rev      uint64    `wt:"revision"`
	Due      time.Time `wt:"index"` // zero for the first attempt
	Failures int
}

// A Bookmark is the last revision of the pages that has been turned into tasks. There is only one.
type Bookmark struct {
	ID       uint8 `wt:"pk,persist"`
	Revision uint64
}
