// Package runtime is the part of WorkTable that programs import, by convention as wt:
//
//	import wt "github.com/worktable/worktable/runtime"
//
// The tables themselves are generated. Tag a struct and run go generate:
//
//	//go:generate go tool worktablegen
//
//	type Order struct {
//		ID      uint64 `wt:"pk,auto,persist"`
//		Ref     string `wt:"unique"`
//		Account uint64 `wt:"index"`
//	}
//
// That gives the package NewDB, OpenDB, and a DB whose field Order has typed methods. This package
// has what those have in common: queries, options, errors and statistics.
//
// # Guarantees
//
// A DB, its tables, its views and its queries are safe for concurrent use. Rows are values: nothing
// done to a row that was passed in or returned changes the table. Operations on one row are
// linearizable, a query runs on one snapshot, and transactions are serializable. By default a write
// to a stored table returns once it is synced to disk.
package runtime
