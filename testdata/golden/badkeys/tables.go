package badkeys

import (
	"math/big"
	"time"
)

type Octet byte

type Kinds struct {
	ID     int               `wt:"pk"`
	Map    map[[2]int]int    `wt:"index"`
	Struct struct{ N []int } `wt:"unique"`
	Ints   [2]int            `wt:"unique"`
	Octets [2]Octet          `wt:"unique"`
	Rows   [][]string        `wt:"index"`
	Big    big.Rat           `wt:"index"`
	Huge   [5000]byte        `wt:"index"`
	A      []int             `wt:"index=A+B"`
	B      []int             `wt:"index=ID+ID"`
	C      int               `wt:"index=C+skip"`
	D      int               `wt:"index,fold;unique"`
	skip   int               `wt:"-"`
}

type Backends struct {
	Name string    `wt:"pk,backend=congee,auto"`
	At   time.Time `wt:"unique,backend=congee"`
	A    int64     `wt:"unique=A+B,backend=congee"`
	B    int8      `wt:"index,backend=congee"`
	C    int       `wt:"index,backend=hash"`
	D    int       `wt:"unique,backend=hash,persist"`
	E    int       `wt:"index,persist"`
}

type Pointer struct {
	ID []int `wt:"pk"`
}

type Left struct{ N int }

type Right struct{ N int }

type Ambiguous struct {
	ID int `wt:"pk,table=Pointer;index=N"`
	Left
	Right
}
