package runtime_test

//go:generate go tool worktablegen -output worktable_gen_test.go

// The tables of the examples.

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

// Quote is a part of an Order.
type Quote struct {
	_     struct{} `wt:"of=Order"`
	Price int
}
