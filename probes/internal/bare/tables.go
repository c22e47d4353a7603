// Package bare times WorkTable beside hand-written maps in bare loops over prepared keys.
//
// Whatever a probe adds to each operation is added to both sides of a ratio, and pulls it towards 1. So
// each engine has loops of its own here, which call it directly.
package bare

import (
	"errors"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/tables/ycsb"
)

// The rows that are measured.
type (
	Item   = items.Item
	Record = ycsb.Record
)

// ScanLength is the number of rows in a scan.
const ScanLength = 100

// manyKeys is the number of keys in a call of GetMany.
const manyKeys = 100

// chained returns 0 for any item, which the processor cannot know until it has the item.
func chained(item *Item) uint64 { return item.Price >> 63 }

// The errors of the engines that have none of their own.
var (
	ErrDuplicate = errors.New("duplicate key")
	ErrNotFound  = errors.New("row not found")
)

// Reads performs a read for each key, and returns the sum of the rows' digests.
type Reads interface {
	GetEach(ids []uint64) (digests uint64)
	GetEachByRef(refs []string) (digests uint64)
	ScanEach(starts []uint64) (digests uint64)
}

// A Table also performs a write for each row or key.
type Table interface {
	Reads
	InsertEach(rows []Item) error
	UpdateEach(rows []Item) error
	DeleteEach(ids []uint64) error
}

// Records is a YCSB table.
type Records interface {
	Insert(record *Record) error
	Read(key string, field int) (digest uint64)
	Update(key string, field int, value string) error
	Scan(from string, limit, field int) (digests uint64)
}

// FieldDigest looks at one field of a record, enough to tell one value from the next.
func FieldDigest(record *Record, field int) uint64 {
	value := record.Fields[field]
	return uint64(value[0]) | uint64(value[1])<<8 | uint64(value[2])<<16 | uint64(len(value))<<24
}

// An Engine makes empty tables.
type Engine struct {
	Name       string
	NewTable   func() (Table, error)
	NewRecords func() (Records, error) // nil for an engine that is compared on reads alone
}

// The two engines that need nothing outside this module.
var (
	Ours = Engine{"worktable",
		func() (Table, error) { return WorkTable{items.NewDB()}, nil },
		func() (Records, error) { return workTableRecords{ycsb.NewDB()}, nil }}
	ByHand = Engine{"maps",
		func() (Table, error) { return NewMaps(), nil },
		func() (Records, error) { return &mapsRecords{byKey: map[string]*Record{}}, nil }}
)
