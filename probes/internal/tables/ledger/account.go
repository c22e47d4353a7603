// Package ledger is the table of the two-row transfer.
package ledger

//go:generate go tool worktablegen

// An Account has no index but its primary key, which is the best case for a copy-on-write engine.
type Account struct {
	ID      uint64 `wt:"pk"`
	Balance int64
}
