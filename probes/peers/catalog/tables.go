package main

//go:generate go tool worktablegen -type Ticket

// A Ticket is the row on which And is timed. Few have one customer, and most are closed.
type Ticket struct {
	ID       uint64 `wt:"pk,auto"`
	Customer uint64 `wt:"index"`
	Status   string `wt:"index"`
	Title    string
}
