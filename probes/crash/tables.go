package main

//go:generate go tool worktablegen -db Before -type Account,Transfer,Audit -output before_gen.go
//go:generate go tool worktablegen -db After -type Customer,Payment -output after_gen.go

// The store goes back and forth between two schemas. Each change renames two tables, gives one
// another primary key, rebuilds indexes, and drops or creates Audit.

// Account is an account in the old schema.
type Account struct {
	ID      uint32 `wt:"pk,backend=congee,persist,history=1s"`
	Name    string `wt:"unique,backend=arctic"`
	Balance int64  `wt:"index,backend=btree"`
	Rev     uint64 `wt:"revision"`
}

// Customer is an account in the new schema.
type Customer struct {
	ID      uint32 `wt:"unique,backend=btree"`
	Name    string `wt:"pk,backend=arctic,persist,history=1s"`
	Balance int64  `wt:"index,backend=arctic"`
	Rev     uint64 `wt:"revision"`
}

// Transfer is one of a writer's latest transfers in the old schema.
type Transfer struct {
	Key      uint64 `wt:"pk,backend=arctic,persist"`
	From, To uint32
	Amount   int64 `wt:"index,persist=false"`
}

// Payment is a transfer in the new schema.
type Payment struct {
	Key      uint64 `wt:"pk,backend=congee,persist"`
	From, To uint32
	Amount   int64 `wt:"index"`
}

// Audit is filled in one commit under the old schema, and dropped under the new one.
type Audit struct {
	ID uint32 `wt:"pk,auto,persist"`
}
