// Package history has the form in which a table's past commits pass between the store and the engine.
package history

// A Change is one encoded row before and after a commit. "" stands for no row.
type Change struct{ Before, After string }

// A Commit is what one commit did to one table.
type Commit struct {
	Revision uint64
	Changes  []Change
}
