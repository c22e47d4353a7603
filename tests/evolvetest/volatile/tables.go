// Package volatile has lost the persist option.
package volatile

//go:generate go tool worktablegen

type Owner struct {
	Name  string `wt:"pk"`
	Email string `wt:"unique"`
}
