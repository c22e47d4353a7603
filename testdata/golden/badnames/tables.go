package badnames

import DBTx "time"

type Order struct {
	Shop string `wt:"pk=Shop+ID"`
	ID   int
	Id   DBTx.Duration `wt:"index"`
	id   int           `wt:"index"`
}

type OrderKey string

func NewDB() {}

func (db *DB) View() {}

func (t DBOrderView) ById() {}

type Backup struct {
	ID int `wt:"pk"`
}

type Archive struct {
	ID int `wt:"pk,name=Order"`
}
