// Package store holds the directory of an open store: its lock, its log, its manifest, and the files
// that readers have pinned.
//
// The manifest is the only commit point. A job writes files that nothing points at, syncs them, and
// publishes a manifest that names them; what the old one alone named is deleted once no pin holds
// it. Jobs run one at a time, and hold no lock that a writer needs.
package store

import (
	"io"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/progress"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/vfs"
)

// Config says how a store is opened. FS, Logger, Progress and Callbacks are not nil.
type Config struct {
	FS           vfs.FS
	ReadOnly     bool
	MustExist    bool
	SyncInterval time.Duration
	Logger       *slog.Logger
	Progress     *progress.Sink
	Callbacks    *Callbacks // through which Logger and Progress reach the user
	Tuning       Tuning
}

// Tuning is for tests and probes. A zero field means the default.
type Tuning struct {
	// Manual starts no goroutine, so that the order of I/O is repeatable. Only Checkpoint, Compact,
	// Maintain and Close then do any work, and writers are never slowed.
	Manual       bool
	KeepLog      bool  // Close neither checkpoints nor merges
	NoPreemption bool  // a merge runs to its end though a checkpoint is due
	HardLimit    int64 // the size of log that slows writers
	SegmentBytes int64 // the size at which a segment is sealed
	PageRows     int   // the most rows in a page
	StepBytes    int64 // how much a checkpoint or merge writes before it publishes, and half of what it reads ahead
}

// Store is the files of an open store. It is safe for concurrent use.
//
// Its locks are taken in the order jobLock, pinning, guard, the log's I/O locks, manifestFile, mu, the log's mu.
type Store struct {
	Config
	Dir format.Dir
	Log *wal.Log // nil when read-only, and until OpenLog
	// LastAtOpen has the last commits as OpenLog found them. It does not change afterwards.
	LastAtOpen LastCommits
	// Switching is called when a new manifest is durable and is about to become current, and what it
	// returns is called once it is. It is set before the first job.
	Switching func(releasesLog bool) (switched func())

	root     vfs.Root
	lock     io.Closer
	logFiles []wal.File // only when read-only
	written  atomic.Int64

	opened       time.Time
	nextRollCall atomic.Int64 // as a time.Duration since opened

	// jobLock is held by the one job that may write the checkpoint, and guards the fields after it.
	jobLock   chan struct{}
	Tail      *table.Tail // what OpenLog read, until the tables are loaded or a checkpoint is made
	NextFile  uint64
	untidy    bool // a crash or a failed job may have left files or bytes that nothing points at
	unsettled bool // a switch of manifests failed, so the disk may hold either

	markedUnsynced bool             // the directory has the file format.UnsyncedName
	unpublished    *format.Manifest // if it is still current, the one on disk lacks its floors

	// mu is never held across I/O. manifest changes under both mu and jobLock, so either suffices to read it.
	mu       sync.Mutex
	manifest *format.Manifest
	pins     map[string]int   // by file name
	obsolete map[string]int64 // sizes of files that the durable manifest no longer needs

	pinning sync.RWMutex // held shared by Pin, and taken by PublishAsCommit

	manifestFile sync.Mutex // Windows cannot replace the file while CheckManifest has it open

	roomFile sync.Mutex // held by CheckRoom, before guard

	closing chan struct{} // closed by BeginClose
	// guard is held shared while files are read or deleted outside a job, and taken by Release to
	// set closed before it marks the log and lets another process in.
	guard  sync.RWMutex
	closed bool
}

// Manifest returns the current manifest, which must not be changed. Only a job replaces it.
func (s *Store) Manifest() *format.Manifest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.manifest
}

// Usage describes a store's files at one moment.
type Usage struct {
	LogBytes, DeadBytes, HistoryBytes, DiskBytes int64
	LastEvent, SyncedEvent                       uint64
}

// Usage does no I/O.
func (s *Store) Usage() (u Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Log != nil {
		u.LogBytes, u.SyncedEvent, u.LastEvent = s.Log.Bytes(), s.Log.Synced(), s.Log.Last()
	}
	for _, f := range s.logFiles {
		u.LogBytes, u.SyncedEvent, u.LastEvent = u.LogBytes+f.Size, f.Last, f.Last
	}
	u.DiskBytes, u.DeadBytes = s.manifest.Bytes()
	u.HistoryBytes = s.manifest.HistoryBytes()
	u.DiskBytes += u.LogBytes + u.HistoryBytes
	for _, size := range s.obsolete {
		u.DiskBytes += size
	}
	return u
}

// Written returns the bytes written to all files but the log.
func (s *Store) Written() int64 { return s.written.Load() }

// Workers returns how many goroutines may share a piece of work.
func (s *Store) Workers() int {
	if s.Tuning.Manual {
		return 1
	}
	return runtime.GOMAXPROCS(0)
}

// Reader returns the means to read tables as part of the metered work.
func (s *Store) Reader(m *progress.Meter) table.Reader { return table.Reader{Dir: s.Dir, Tick: m.Tick} }

// Writer returns the means to write tables as part of the metered work. The caller holds the job lock.
func (s *Store) Writer(m *progress.Meter) table.Writer {
	return table.Writer{Reader: s.Reader(m), NextFile: &s.NextFile, PageRows: s.Tuning.PageRows, SegmentBytes: s.Tuning.SegmentBytes}
}
