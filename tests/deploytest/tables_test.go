package deploytest

//go:generate go tool worktablegen -db Loose -type LooseShop,LooseItem -output loose_gen_test.go
//go:generate go tool worktablegen -db Tied -type Shop,Item,Brand -output tied_gen_test.go

type LooseShop struct {
	ID  uint8  `wt:"pk,persist,table=Shop,history=1h"`
	Rev uint64 `wt:"revision"`
}

type LooseItem struct {
	ID    int `wt:"pk,persist,table=Item"`
	Store uint16
	Brand int
}

// Shop has a wider key, and the next release's references lead to it.
type Shop struct {
	ID  uint32 `wt:"pk,persist,history=1h"`
	Rev uint64 `wt:"revision"`
}

type Item struct {
	ID    int    `wt:"pk,persist"`
	Shop  uint32 `wt:"was=Store;index,ref=Shop,cascade"`
	Brand int    `wt:"index,ref=Brand"`
}

type Brand struct {
	ID       int    `wt:"pk,persist"`
	Flagship uint32 `wt:"index,ref=Shop"`
}
