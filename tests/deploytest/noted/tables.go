// Package noted is the release after sealed, and adds a field beside those values.
package noted

import "github.com/worktable/worktable/tests/deploytest/nonce"

//go:generate go tool worktablegen

type Vault struct {
	ID     int `wt:"pk,persist"`
	Uses   int
	List   []Entry
	Nested map[string][]*Entry
	JSON   []Entry `wt:"codec=json"`
}

type Entry struct {
	Secret nonce.Secret `wt:"store=marshaler"`
	PIN    string       `wt:"codec=pins"`
	Note   string
}

var pins nonce.Codec
