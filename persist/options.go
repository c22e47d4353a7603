// Package persist keeps a database's tables in a directory: the log, the checkpoint that the log is
// moved into, and the manifest that names them. It sees bytes, links and table descriptions, never
// a live table or a Go row type.
//
// This package is the front. The work is done under internal:
//
//	store     the open directory: its lock, log, manifest and pinned files, and the turns of jobs
//	upkeep    when to checkpoint and merge, and backpressure on writers
//	evolve    schema changes, drops and renames
//	archive   the history of tables: its files, its readers and its expiry
//	backup    backup and restore
//	frozen    one state of a store that another process is writing
//	verify    checks of a store's files
//	salvage   rescue of a damaged store
//	table     the work on one table's files
//	format    the bytes of those files
//	progress  reports on long work
//
// It serves the runtime, the commands and package s3. Programs use package runtime.
package persist

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/internal/progress"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/vfs"
)

// Options configures a store. The zero value is the default.
type Options struct {
	FS              vfs.FS         // nil: the operating system's
	ReadOnly        bool           // change no file; implies MustExist
	MustExist       bool           // create no store
	SyncInterval    time.Duration  // 0: a commit waits for its sync
	CheckpointBytes int64          // the size of log that starts a checkpoint; 0: in proportion to the data
	Logger          *slog.Logger   // nil: DefaultLogger
	Progress        func(Progress) // never called concurrently

	AllowDrop []string // stored fields, as Table.Field, that may be discarded
	Keep      []string // undeclared tables beside which new ones may be created
	Renames   []Rename

	// LoadReferrer is called for each undeclared table whose references the program has to keep. Those
	// tables are numbered on from the declared ones.
	LoadReferrer func(*keyplan.Plan) Loader
	// LoadCarrying gives the loader for a declared table whose rows have the fields of another release too.
	// The plan has those, and the program's code.
	LoadCarrying func(number int, plan *keyplan.Plan) Loader

	// Once names the program's functions that run once for each store. If any are due, RunOnce is called when
	// the tables have been loaded. It must give their records to commit, or fail.
	Once    []string
	RunOnce func(s *Store, due []string, commit func([]wal.Record) error) error

	Tuning Tuning
}

type (
	// Tuning is for tests and probes. A zero field means the default.
	Tuning = store.Tuning
	// Rename gives a stored table a new name.
	Rename = convert.Rename
	// Progress reports on long work. Done rises to Total, in units that depend on the task.
	Progress = progress.Report
	// A Loader receives a table's final state, with the log's tail applied.
	Loader = table.Loader
)

// Table is a table that the program declares.
type Table struct {
	Plan    *keyplan.Plan
	Loader  Loader            // nil: the table is not loaded
	Migrate convert.Migration // may be nil
	// KeepsRows promises that no row is deleted, so the tables that refer to this one need not be loaded.
	KeepsRows bool
}

// resolve checks the options and a directory, and fills in the defaults.
func (o Options) resolve(dir string) (config store.Config, path string, err error) {
	switch {
	case dir == "":
		return config, "", errors.New(`the store's directory is empty; write "." for the current one`)
	case o.SyncInterval < 0:
		return config, "", fmt.Errorf("the sync interval %v is negative", o.SyncInterval)
	case o.CheckpointBytes < 0:
		return config, "", fmt.Errorf("the checkpoint size %d is negative", o.CheckpointBytes)
	}
	if o.FS == nil {
		o.FS = vfs.OS
	}
	if o.Logger == nil {
		o.Logger = DefaultLogger()
	}
	callbacks := new(store.Callbacks)
	if report := o.Progress; report != nil {
		o.Progress = func(p Progress) { callbacks.Run(func() { report(p) }) }
	}
	path, err = store.Anchor(o.FS, dir)
	return store.Config{
		FS: o.FS, ReadOnly: o.ReadOnly, MustExist: o.MustExist || o.ReadOnly, SyncInterval: o.SyncInterval,
		Logger: callbacks.Logger(o.Logger), Progress: progress.NewSink(o.Progress), Callbacks: callbacks, Tuning: o.Tuning,
	}, path, err
}
