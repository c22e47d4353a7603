// Package newkey is the table of package oldkey after its primary key has changed.
package newkey

//go:generate go tool worktablegen

// A Ticket is keyed by a random number.
type Ticket struct {
	ID    uint64
	Code  uint64 `wt:"pk,persist"`
	Group uint64 `wt:"index"`
	Note  string
}
