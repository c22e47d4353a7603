package persist

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	opts     Options
	dir      format.Dir
	lock     io.Closer
	log      *wal.Log   // nil when read-only
	logFiles []wal.File // only when read-only
	declared []Table
	ids      []uint32 // of the declared tables
	progress progressSink

	// lane is held by the one job that may write the checkpoint, and guards the fields after it.
	lane       chan struct{}
	tail       *table.Tail // the unfolded log, during Open only
	nextFile   uint64
	untidy     bool   // a crash or a failed job may have left files or bytes that nothing points at
	unsettled  bool   // a switch of manifests failed, so the disk may hold either
	stopEasing func() // not nil while a job raises the limit at which writers wait

	// mu is never held across I/O. manifest changes under both mu and lane, so either suffices to read it.
	mu       sync.Mutex
	manifest *format.Manifest
	pins     map[string]int   // by file name
	obsolete map[string]int64 // sizes of files that the durable manifest no longer needs

	manifestFile sync.Mutex // Windows cannot replace the file while Verify has it open

	threshold  atomic.Int64 // the size of log at which a fold is due
	ceiling    atomic.Int64 // the most segments in the next merge
	removals   removals
	wake       chan struct{}
	background sync.WaitGroup

	closing   chan struct{} // closed when Close begins
	closeOnce sync.Once
	closeErr  error
	// guard is held shared while files are read or deleted outside the lane, and taken by Close to
	// set closed before it marks the log and lets another process in.
	guard  sync.RWMutex
	closed bool

	written, checkpoints, compactions, preemptions atomic.Int64
}

// Log returns the log, or nil if the store is read-only.
func (s *Store) Log() *wal.Log { return s.log }

// TableID returns the wal.Record.Table of the stored table that Open got at position i.
func (s *Store) TableID(i int) uint32 { return s.ids[i] }

// Stats returns the store's figures. It does no I/O.
func (s *Store) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{
		BytesWritten: s.written.Load(), Checkpoints: s.checkpoints.Load(),
		Compactions: s.compactions.Load(), Preemptions: s.preemptions.Load(),
	}
	if s.log != nil {
		stats.LogBytes, stats.SyncedEvent, stats.LastEvent = s.log.Bytes(), s.log.Synced(), s.log.Last()
		stats.BytesWritten += s.log.BytesWritten()
	}
	for _, f := range s.logFiles {
		stats.LogBytes, stats.SyncedEvent, stats.LastEvent = stats.LogBytes+f.Size, f.Last, f.Last
	}
	stats.DiskBytes, stats.CompactionDebt = s.manifest.Bytes()
	stats.DiskBytes += stats.LogBytes
	for _, size := range s.obsolete {
		stats.DiskBytes += size
	}
	return stats
}

// unfolded returns the files of the log that the manifest does not cover.
func (s *Store) unfolded() []wal.File {
	if s.log == nil {
		return slices.Clone(s.logFiles)
	}
	return s.log.Files()
}

func (s *Store) errClosed() error { return fmt.Errorf("store %s is %w", s.dir.Path, errs.ErrClosed) }

// untilClose returns a context whose Err also gives ErrClosed once Close begins. Jobs poll Err;
// whoever waits on Done must wait on s.closing too.
func (s *Store) untilClose(ctx context.Context) context.Context { return closingContext{ctx, s} }

type closingContext struct {
	context.Context
	store *Store
}

func (c closingContext) Err() error {
	select {
	case <-c.store.closing:
		return c.store.errClosed()
	default:
		return c.Context.Err()
	}
}
