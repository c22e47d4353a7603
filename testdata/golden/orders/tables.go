// Package orders has the whole tag grammar.
package orders

type Order struct {
	ID      uint64 `wt:"pk,auto,backend=congee,persist"`
	Ref     string `wt:"unique,backend=arctic"`
	Account uint64 `wt:"index,backend=btree"`
	Symbol  string `wt:"index;index=Symbol+Price"`
	Price   float64
	Tags    []string `wt:"index"`
	Email   string   `wt:"unique,fold,omitzero"`
	Note    *string  `wt:"was=Comment"`
	scratch func()   `wt:"-"`
}

// Fill has a compound key on a blank field, and tags as people type them.
type Fill struct {
	_     struct{} `wt:" PK = Order + Seq , Persist , Table = ../fills \"2\" */ 100%d , Version = 3 ; "`
	Order uint64
	Seq   uint16
	Venue string `json:"venue" wt:"unique=Venue+Trade, name=ticket, backend=BTree, persist=FALSE"`
	Trade int64
	Token string `wt:"unique,backend=hash,omitzero"`
	Side  int8   `wt:"index,persist=true"`
}

// View is only in memory, and needs another name in DB.
type View struct {
	Name  string `wt:"pk,fold,name=Views,persist=false"`
	Owner *DB    `wt:"-"`
	Hits  int
}

// Audit and Row are embedded, and their tags count.
type Audit struct {
	Author string `wt:"index=Author+Serial"`
}

type Row[K any] struct {
	Serial K `wt:"pk,auto,persist"`
}

type Comment struct {
	Row[int32]
	*Audit
	Rank uint8 `wt:"index,backend=congee"`
	Body struct {
		Text string `wt:"was=Words"`
	}
}

// Selection only points at a row, so it is no table.
type Selection struct {
	*Order
	Done func()
}
