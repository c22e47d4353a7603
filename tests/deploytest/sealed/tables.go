// Package sealed has values that are stored with a nonce, inside slices, maps and JSON.
package sealed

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
}

var pins nonce.Codec
