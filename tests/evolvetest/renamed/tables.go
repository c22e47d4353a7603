// Package renamed calls an Owner a Person, and no longer declares Item.
package renamed

//go:generate go tool worktablegen

type Person struct {
	Name  string `wt:"pk,persist"`
	Email string `wt:"unique"`
}
