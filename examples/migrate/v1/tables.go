// Package v1 is the shop's first release.
package v1

//go:generate go tool worktablegen

// Product is something for sale.
type Product struct {
	ID    uint32 `wt:"pk,auto,persist"`
	Title string
	Price string // "12.50"
	Stock int16
}

// Client is someone who buys.
type Client struct {
	Email string `wt:"pk,persist"`
	Fax   string
}
