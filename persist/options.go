// Package persist keeps a database's tables in a directory: the log, the checkpoint that it is
// folded into, and the manifest that names them. It sees bytes, links and table descriptions, never
// a live table or a Go row type.
//
// The manifest is the only commit point. Every job writes files that nothing points at, syncs them,
// and replaces the manifest; what the old one alone named is deleted once no snapshot pins it. Jobs
// take turns in one lane, and hold no lock that a writer needs.
//
// This package serves the runtime, the commands and package s3. Programs use package runtime.
package persist

import (
	"log/slog"
	"time"

	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/vfs"
)

// Options configures a store. The zero value is the default.
type Options struct {
	FS              vfs.FS         // nil: the operating system's
	ReadOnly        bool           // change no file; implies MustExist
	MustExist       bool           // create no store
	SyncInterval    time.Duration  // 0: a commit waits for its sync
	CheckpointBytes int64          // the size of log that starts a checkpoint; 0: in proportion to the data
	Logger          *slog.Logger   // nil: silent
	Progress        func(Progress) // never called concurrently; it must not start work on the store

	AllowDrop []string // stored fields, as Table.Field, that may be discarded
	Keep      []string // undeclared tables beside which new ones may be created
	Renames   []Rename

	Tuning Tuning
}

// Tuning is for tests and probes. A zero field means the default.
type Tuning struct {
	// Manual starts no goroutine, so that the order of I/O is repeatable. Only Checkpoint, Compact,
	// Maintain and Close then do any work, and writers are never slowed.
	Manual       bool
	KeepLog      bool  // Close neither folds nor merges
	NoPreemption bool  // a merge runs to its end whatever the log's size
	HardLimit    int64 // the size of log that cancels a merge and slows writers
	SegmentBytes int64 // the size at which a segment is sealed
	PageRows     int   // the most rows in a page
}

// Rename gives a stored table a new name.
type Rename struct{ From, To string }

// Progress reports on long work. Done rises to Total, in units that depend on the task.
type Progress struct {
	Task        string // such as load, checkpoint, compact, verify, backup or restore
	Table       string // empty if the work is not one table's
	Done, Total int64
}

// Table is a table that the program declares.
type Table struct {
	Plan   *schema.Plan
	Loader Loader // nil: the table is not loaded
	// Migrate, which may be nil, makes a row of the declared version from a stored one. carried is the
	// row with the fields that follow their names.
	Migrate func(from int, old schema.Record, carried string) (row string, err error)
	Zero    schema.Zeros // the zero values of marshalers, for new fields; may be nil
}

// A Loader receives a table's final state, with the log's tail applied. Borrowed strings are good
// only during the call.
type Loader interface {
	// Begin comes first. Every link is below links.
	Begin(links uint32, auto uint64)
	// Row is called once for each row, which is borrowed, and concurrently for different links.
	Row(link uint32, row string)
	// Congee hands over a checkpointed index, concurrently with Row and with other indexes.
	Congee(index int, t *congee.Tree)
	// Arctic is Congee for the other tree.
	Arctic(index int, t *arctic.Tree)
	// Sorted is Congee for a B-tree, an entry at a time in ascending order. The key is borrowed.
	Sorted(index int, key string, link uint32)
}

// Stats describes a store's files. The counters start at Open.
type Stats struct {
	LogBytes       int64 // not folded into the checkpoint yet
	CompactionDebt int64 // bytes of dead pages
	DiskBytes      int64 // the log and the checkpoint, and older files that are still pinned
	BytesWritten   int64 // to the log and the checkpoint
	Checkpoints    int64
	Compactions    int64 // merges that were published
	Preemptions    int64 // merges that were cancelled for the log's sake
	LastEvent      uint64
	SyncedEvent    uint64
}

// A Handle is embedded in every generated database, so that package s3 can take one without its
// gaining exported names.
type Handle struct{ s *Store }

// NewHandle returns the handle of a store, which is nil for a database in memory.
func NewHandle(s *Store) Handle { return Handle{s} }

func (h Handle) store() *Store { return h.s }

// A Holder is whatever embeds a Handle.
type Holder interface{ store() *Store }

// StoreOf returns a database's store, or nil if it is in memory.
func StoreOf(h Holder) *Store { return h.store() }
