// Package keys has tables that differ in nothing but their primary keys.
package keys

//go:generate go tool worktablegen

// A Numbered row has an integer for its key.
type Numbered struct {
	ID    uint64 `wt:"pk"`
	Price uint64
	Stock uint64
	Note  string
}

// A Universal row has a UUID.
type Universal struct {
	ID    [16]byte `wt:"pk"`
	Price uint64
	Stock uint64
	Note  string
}

// A Paired row has two integers.
type Paired struct {
	Shop   uint32 `wt:"pk=Shop+Number"`
	Number uint64
	Price  uint64
	Stock  uint64
	Note   string
}

// A Named row has an integer and a string.
type Named struct {
	Shop  uint32 `wt:"pk=Shop+Name"`
	Name  string
	Price uint64
	Stock uint64
	Note  string
}
