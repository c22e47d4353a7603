// Package twodbs has two databases, which share a table.
package twodbs

type Account struct {
	Bank   string `wt:"pk=Bank+Number"`
	Number int
}

type Session struct {
	Token string `wt:"pk"`
}

// Unchosen is in neither -type list, so its mistakes do not matter.
type Unchosen struct {
	ID   int `wt:"pk"`
	Done chan bool
}
