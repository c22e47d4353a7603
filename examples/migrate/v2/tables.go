// Package v2 is the shop's second release. A real program edits its structs in place; the example
// keeps both releases so that one run can show the change.
package v2

//go:generate go tool worktablegen

// Product has a new version because Price changed its meaning. Its other changes are automatic.
type Product struct {
	ID    uint64   `wt:"pk,auto,persist,version=2"` // widened
	Name  string   `wt:"was=Title;unique,fold"`     // renamed and indexed
	Price int64    `wt:"index"`                     // cents, where it was text
	Stock int32    // widened
	Tags  []string // new
}

// Customer was called Client, and had a Fax.
type Customer struct {
	Email string `wt:"pk,persist"`
}
