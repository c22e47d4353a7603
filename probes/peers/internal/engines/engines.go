// Package engines puts WorkTable and its peers behind the same interfaces. Each adapter does what a
// careful user of that engine would write, and every write is a commit of its own.
package engines

import (
	"errors"

	"github.com/worktable/worktable/probes/internal/bare"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/tables/ledger"
	"github.com/worktable/worktable/probes/internal/tables/ycsb"
)

// The rows of the suites.
type (
	Item    = items.Item
	Account = ledger.Account
	Record  = ycsb.Record
)

// The names of the engines.
const (
	WorkTable = "worktable"
	Hashed    = "worktable-hash"    // the unique string has backend=hash
	Rebuilt   = "worktable-rebuilt" // the secondary indexes have persist=false
	Maps      = "maps"
	StateDB   = "statedb"
	MemDB     = "go-memdb"
	Pebble    = "pebble"
	Bolt      = "bbolt"
	SQLite    = "sqlite"
)

var (
	errDuplicate = bare.ErrDuplicate
	errNotFound  = bare.ErrNotFound
	errOverdrawn = errors.New("balance too low")
)

// Items is a table with a primary key, a unique string and a non-unique number, all indexed.
type Items interface {
	Insert(item Item) error  // refuses a taken ID or Ref
	Load(batch []Item) error // inserts in one commit
	Get(id uint64) (Item, bool)
	GetByRef(ref string) (Item, bool)
	Group(group uint64) (digests uint64)
}

// A Table is Items in memory.
type Table interface {
	Items
	Update(item Item) error // replaces a whole row, and moves whichever keys changed
	Delete(id uint64) error
	Scan(from uint64, limit int) (digests uint64) // in order of ID
}

// A Store is Items on disk. A write returns once it is synced.
type Store interface {
	Items
	All() (digests uint64)
	Tidy() error  // the engine's checkpoint or compaction
	Close() error // also reports any error that a read met
}

// A Ledger moves money between accounts, atomically.
type Ledger interface {
	Transfer(from, to uint64, amount int64) error // refuses to overdraw
	Balance(id uint64) int64
}

// The engines of each kind, by name.
var (
	Tables = map[string]func() (Table, error){
		WorkTable: newWorkTable, Hashed: newHashed, Maps: newMaps, StateDB: newStateDB, MemDB: newMemDB,
	}
	Stores = map[string]func(dir string) (Store, error){
		WorkTable: openWorkTable, Rebuilt: openRebuilt, Pebble: openPebble, Bolt: openBolt, SQLite: openSQLite,
	}
	Ledgers = map[string]func([]Account) (Ledger, error){
		WorkTable: newWorkTableLedger, StateDB: newStateDBLedger, MemDB: newMemDBLedger,
	}
	RecordTables = map[string]func() (bare.Records, error){
		WorkTable: bare.Ours.NewRecords, Maps: bare.ByHand.NewRecords, StateDB: newStateDBRecords, MemDB: newMemDBRecords,
	}
)

func newMaps() (Table, error) { return bare.NewMaps(), nil }

// move applies a transfer to copies of two accounts.
func move(from, to *Account, amount int64) error {
	if from.Balance < amount {
		return errOverdrawn
	}
	from.Balance -= amount
	to.Balance += amount
	return nil
}
