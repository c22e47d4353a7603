package persist

import (
	"cmp"
	"context"
	"errors"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/evolve"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/upkeep"
	"github.com/worktable/worktable/persist/internal/verify"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	files   *store.Store
	keeper  *upkeep.Keeper
	program evolve.Program
	history *archive.History

	lastTime int64 // of a commit, at Open

	// Of the declared tables:
	ids         []uint32
	revisions   []history.Revisions // at Open
	conversions []*convert.Change   // see declaredForm; nil where there is none
}

// Log returns the log, or nil if the store is read-only.
func (s *Store) Log() *wal.Log { return s.files.Log }

// TableID returns the wal.Record.Table of the stored table that Open got at position i.
func (s *Store) TableID(i int) uint32 { return s.ids[i] }

// Checkpoint moves every commit made so far from the log into the checkpoint.
func (s *Store) Checkpoint(ctx context.Context) error {
	return cmp.Or(s.history.Expire(ctx), s.keeper.Checkpoint(ctx))
}

// Compact checkpoints, and then moves the live pages out of every segment that has dead ones.
func (s *Store) Compact(ctx context.Context) error {
	return cmp.Or(s.history.Expire(ctx), s.keeper.Compact(ctx))
}

// HasRoom reports whether the disk could take so much more log, and then still has the room that
// compaction needs. It finds out by writing that much, and removing it again.
func (s *Store) HasRoom(logBytes int64) bool { return s.keeper.HasRoom(logBytes) }

// Maintain does now the checkpoint and merges that are due, if any. It takes the place of the
// background work under Tuning.Manual.
func (s *Store) Maintain(ctx context.Context) error {
	return cmp.Or(s.history.Expire(ctx), s.keeper.Maintain(ctx))
}

// Verify checks, while writes go on, every file against its checksums, that every stored row is
// well-formed, and every checkpointed index against the rows. It covers undeclared tables too.
func (s *Store) Verify(ctx context.Context) error { return verify.Store(ctx, s.files) }

// VerifyReferences returns an ErrReference that names the stored rows whose references dangle, as they can
// after a Salvage.
func (s *Store) VerifyReferences(ctx context.Context) error { return verify.References(ctx, s.files) }

// DropTable deletes a stored table that the program does not declare.
func (s *Store) DropTable(name string) error { return s.program.DropTable(s.files, name) }

// RenameTable renames a stored table. The program must declare neither name.
func (s *Store) RenameTable(from, to string) error { return s.program.RenameTable(s.files, from, to) }

// RefuseInCallback fails if the caller is the store's logger or progress function, for which Close waits.
func (s *Store) RefuseInCallback() error { return s.files.Callbacks.RefuseInside() }

// Close syncs the log and releases the directory. It cancels Checkpoint, Compact, Verify and Backup,
// and then checkpoints and merges only if that is due. Later calls return the same result.
func (s *Store) Close() error {
	if err := s.RefuseInCallback(); err != nil {
		return err
	}
	err := s.keeper.Close()
	s.history.Wait()
	return err
}

// Stats describes a store's files. The counters start at Open.
type Stats struct {
	LogBytes       int64 // not in the checkpoint yet
	CompactionDebt int64 // bytes of dead pages
	DiskBytes      int64 // the log, the checkpoint, history, and older files that are still pinned
	BytesWritten   int64 // to the log and the checkpoint
	Checkpoints    int64
	Compactions    int64 // merges that were published
	Preemptions    int64 // merges that stopped short for the log's sake
	LastEvent      uint64
	SyncedEvent    uint64

	Format       int        // of the manifest
	Log          wal.Health // syncs, their latency, and failures
	HistoryBytes int64      // in archives, so without what is still in the log
	JobFailures  int64      // rounds of background work that failed, and were tried again
	Refusing     bool       // writes give ErrFailed now
	Failed       bool       // and will until the store is opened again
}

// Stats returns the store's figures. It does no I/O.
func (s *Store) Stats() Stats {
	usage, counts := s.files.Usage(), s.keeper.Counts()
	stats := Stats{
		LogBytes: usage.LogBytes, CompactionDebt: usage.DeadBytes, DiskBytes: usage.DiskBytes, BytesWritten: s.files.Written(),
		Checkpoints: counts.Checkpoints, Compactions: counts.Compactions, Preemptions: counts.Preemptions,
		HistoryBytes: usage.HistoryBytes, JobFailures: s.keeper.Failures(), LastEvent: usage.LastEvent, SyncedEvent: usage.SyncedEvent,
		Format: s.files.Manifest().Format,
	}
	if log := s.Log(); log != nil {
		stats.BytesWritten += log.BytesWritten()
		stats.Log, stats.Refusing, stats.Failed = log.Health(), log.Full() || errors.Is(log.Err(), errs.ErrFailed), errors.Is(log.Fatal(), errs.ErrFailed)
	}
	return stats
}

// A Handle is embedded in every generated database, so that package s3 can take one without its
// gaining exported names.
// It does not name the type Store, which every package that uses a database would then have to load.
type Handle struct{ s any }

// NewHandle returns the handle of a store, which is nil for a database in memory.
func NewHandle(s *Store) Handle { return Handle{s} }

func (h Handle) store() any { return h.s }

// A Holder is whatever embeds a Handle.
type Holder interface{ store() any }

// StoreOf returns a database's store, or nil if it is in memory.
func StoreOf(h Holder) *Store {
	s, _ := h.store().(*Store)
	return s
}
