package api

import "time"

//go:generate go tool worktablegen -output worktable_gen_test.go

// The tables of the tests of what tags add.

type Account struct {
	ID      uint64 `wt:"pk,persist"`
	Balance int
}

type Order struct {
	ID      uint64 `wt:"pk,auto,persist"`
	Account uint64 `wt:"index,ref=Account,cascade"`
	Symbol  string `wt:"index=Symbol+Price"`
	Price   int
}

type Doc struct {
	ID   string `wt:"pk,persist,history=24h"`
	Rev  uint64 `wt:"revision"`
	Text string
}

// A Lease holds on to its parent, and goes with its owner.
type Lease struct {
	ID     uint64    `wt:"pk,persist"`
	Parent uint64    `wt:"index,ref=Lease"`
	Owner  uint64    `wt:"index,ref=Lease,cascade"`
	Until  time.Time `wt:"index,expire"`
}

type Login struct {
	Token    string    `wt:"pk,persist"`
	LastSeen time.Time `wt:"index,expire=24h"`
}

// Quote is a part of an Order.
type Quote struct {
	_     struct{} `wt:"of=Order"`
	Price int
}

// A Share has each kind of reference that is not a plain index.
type Share struct {
	Account uint64  `wt:"pk=Account+Number,persist;index,ref=Account,cascade"`
	Number  int     `wt:"index"`
	Payer   *uint64 `wt:"index=Payer+Number,ref=Account,cascade"`
}
