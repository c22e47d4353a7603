// Package items is the table that most probes measure, and the rows that they fill it with.
package items

//go:generate go tool worktablegen

// An Item has three indexes, on the default backends. NewDB holds it in memory and OpenDB on disk.
type Item struct {
	ID    uint64 `wt:"pk,persist"`
	Ref   string `wt:"unique"`
	Group uint64 `wt:"index"`
	Price uint64
	Stock uint64
	Note  string
}

// Digest folds a row into a term of a checksum. It leaves the bytes of the strings alone: reading
// them would charge an engine for cache misses of the probe's own.
func (item *Item) Digest() uint64 {
	return item.ID + 3*item.Group + 5*item.Price + 7*item.Stock + uint64(len(item.Ref)+len(item.Note))
}

// A Priced is all that a sum of prices needs of an Item.
type Priced struct {
	_     struct{} `wt:"of=Item"`
	Price uint64
}
