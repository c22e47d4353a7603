// Package names declares whatever generated code might want to call something.
package names

import (
	clock "time"

	"github.com/worktable/worktable/testdata/golden/other"
)

type (
	impl     struct{ N int }
	wt       string
	time     clock.Time
	row      []impl
	key      uint8
	e        map[key]wt
	d        *row
	dbCore   bool
	dbTables [2]dbCore
)

const len, make, new, true, false = 1, 2, 3, 4, 5

var netip, dbBind = len + make + new, true + false

type Awkward struct {
	ID      key    `wt:"pk,auto,persist"`
	Id      wt     `wt:"unique"`
	Type    string `wt:"unique=Type+Range+Err+Len+Row+Ok+T"`
	Range   int    `wt:"index"`
	Err     bool   `wt:"index"`
	Len     key    `wt:"unique"`
	Row, Ok int8
	T       time
	Time    clock.Time `wt:"unique"`
	Other   int        `wt:"unique"`
	Point   other.Point
	größe   float32 `wt:"unique"`
	名前      string  `wt:"index"`
	e
	d1 d
	dbTables
}

// tables and scope are not exported, and have the names of the database's own fields.
type tables struct {
	id int `wt:"pk,persist=false"`
}

type scope struct {
	other.Pair[int, int]
	ID int `wt:"pk=First+ID,persist=false"`
}

// table is a method of the user's on a generated type.
func (t DBAwkwardView) table() int { return t.Len() + netip + dbBind }

// These have the names of methods that the first release did not generate, and keep them.
type (
	Await struct {
		ID  int    `wt:"pk,history=1h,persist=false"`
		Rev uint64 `wt:"revision"`
	}
	OnCommit struct {
		ID int `wt:"pk,persist=false"`
	}
	context struct{}
	iter    struct{}
)

func (*DB) Transact() context { return context{} }

type sameDB = DB

func (*sameDB) Transact_() iter { return iter{} }

func (DBAwaitTable) Revision() string { return "mine" }

func (*DBTx) Commit() string { return "mine" }

func (*DBView) Fork() string { return "mine" }

func (DBAwaitTable) Changes() string { return "mine" }
