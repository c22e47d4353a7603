package flat

import "time"

//go:generate go tool worktablegen -output worktable_gen_test.go

type (
	Label string
	Level int16
	Stamp time.Time
)

// A Keyed row has a unique index of each plain form.
type Keyed struct {
	ID    int32    `wt:"pk,persist"`
	Name  Label    `wt:"unique"`
	Level Level    `wt:"unique"`
	Wide  uint64   `wt:"unique,backend=hash"`
	UUID  [16]byte `wt:"unique"`
	MAC   [6]byte  `wt:"unique"`
	Sum   [20]byte `wt:"unique"`
	Shop  int8     `wt:"unique=Shop+Name,name=ShopName"`
	Tail  string   `wt:"unique=Tail+Level+MAC,name=Triple"`
}

// A Valued row has every kind of field that is written in place.
type Valued struct {
	Key    string `wt:"pk,persist"`
	On     bool
	Tiny   uint8
	Level  Level
	Letter rune
	Count  int
	Ratio  float32
	Exact  float64
	At     time.Time
	Raw    [3]byte
	Seen   Stamp
	Last   Label
}

// A Clashing row has keys with the names that a getter gives its own variables.
type Clashing struct {
	ID      uint64 `wt:"pk,persist"`
	Hash    uint64 `wt:"unique"`
	Link    uint32 `wt:"unique"`
	Match   uint64 `wt:"unique"`
	Version string `wt:"unique"`
	Probe   string `wt:"unique=Probe+Open+Place+Pos+Encoded+Hash_,name=Rest"`
	Open    int
	Place   string
	Pos     int8
	Encoded [8]byte
	Hash_   uint64 //nolint:revive // it is the name that a variable would take next
}
