// Package released opens what each release stored: the bytes in testdata, which are never made again.
// Each folder there has a store, a backup and a Raft node's directory, written by the release of that
// format with the functions in rows_test.go. The stored form of the types below must not change.
package released

import (
	"math/big"
	"net/netip"
	"structs"
	"time"
)

//go:generate go tool worktablegen

// Keyed has every kind of key, step and look-up.
type Keyed struct {
	ID     uint64     `wt:"pk,auto,persist"`
	Name   string     `wt:"unique;index=Name+Flag"`
	Email  string     `wt:"unique,fold,omitzero,backend=hash"`
	Number int32      `wt:"unique,backend=btree"`
	Score  float64    `wt:"unique=Score+Flag,backend=arctic"`
	Short  uint16     `wt:"unique=Short+Flag,backend=congee"`
	Digest [4]byte    `wt:"unique"`
	Blob   []byte     `wt:"index"`
	At     time.Time  `wt:"index"`
	Addr   netip.Addr `wt:"index"`
	Tags   []string   `wt:"index"`
	Parent *int64     `wt:"index"`
	Flag   bool
}

// Valued has a compound primary key and every kind of field.
type Valued struct {
	Group   string `wt:"pk=Group+Serial,persist,version=2"`
	Serial  int
	Int8    int8
	Int16   int16
	Uint8   uint8
	Uint32  uint32
	Uint    uint
	Uintptr uintptr
	Float32 float32
	Grid    [2]int16
	Note    *string `wt:"was=Comment"`
	Counts  map[string]int
	Visits  map[time.Time]bool
	Prefix  netip.Prefix
	Big     *big.Int
	Tree    Tree
	Lists   map[string][]int
	Layout  structs.HostLayout // has a field that this package cannot name
	Skipped func()             `wt:"-"`
}

// Tree is recursive.
type Tree struct {
	Label    string
	Children []Tree
}

// Session is only in memory.
type Session struct {
	Token string `wt:"pk,persist=false"`
	Hits  int
}
