// Package oldkey is a stored table before its primary key changes to that of package newkey.
package oldkey

//go:generate go tool worktablegen

// A Ticket is keyed by a number that counts from 1.
type Ticket struct {
	ID    uint64 `wt:"pk,persist"`
	Code  uint64
	Group uint64 `wt:"index"`
	Note  string
}
