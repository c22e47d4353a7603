// Package migrated changes what Price means, and drops fields, under a new version.
package migrated

//go:generate go tool worktablegen

type Item struct {
	ID    uint32 `wt:"pk,auto,persist,version=2"`
	SKU   string `wt:"unique"`
	Price int64  `wt:"index"`
	Parts int
}

type Owner struct {
	Name  string `wt:"pk,persist"`
	Email string `wt:"unique"`
	Admin bool
}
