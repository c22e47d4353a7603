// Package related has the tables that concurrent transactions, references and expiry are measured on.
package related

import "time"

//go:generate go tool worktablegen

// An East is an account in one of two tables that have nothing to do with each other.
type East struct {
	ID      uint64 `wt:"pk"`
	Balance int64
}

// A West is an account in the other.
type West struct {
	ID      uint64 `wt:"pk"`
	Balance int64
}

// An Owner is a row that others refer to.
type Owner struct {
	ID uint64 `wt:"pk"`
}

// A Pet goes with its owner.
type Pet struct {
	ID    uint64 `wt:"pk"`
	Owner uint64 `wt:"index,ref=Owner,cascade"`
}

// A Stray is a Pet without the reference.
type Stray struct {
	ID    uint64 `wt:"pk"`
	Owner uint64 `wt:"index"`
}

// A Lease is deleted at its time.
type Lease struct {
	ID    uint64    `wt:"pk"`
	Until time.Time `wt:"index,expire"`
	Uses  uint64
}
