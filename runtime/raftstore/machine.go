package raftstore

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
	"github.com/worktable/worktable/runtime/raftstore/internal/entry"
	"github.com/worktable/worktable/runtime/raftstore/internal/snapshot"
)

// A machine is the database as Raft's state machine. Raft calls it from one goroutine.
type machine[C, R any] struct {
	target   snapshot.Target
	codec    entry.Codec[C]
	transact func(C) (outcome[R], bool) // false if the transaction could not begin
	logger   *slog.Logger
	halt     func(cause error)

	adoptSnapshot func() error // rids the log of what the leader's snapshot has overruled

	tickets sync.Map // from the ticket of a command that this node has forwarded to a chan outcome[R]
	layout  uint64   // nodes compare their trails only if this is equal
	trail   drift.Trail

	applied  atomic.Uint64 // the log index of the last command in the database
	advanced signal
	failure  error // once set, the state has a gap: nothing more is applied or saved
}

// An outcome is what the proposer of a command gets.
type outcome[R any] struct {
	result R
	err    error
}

// transactor returns the function that runs apply in a transaction of db.
func transactor[Tx, C, R any](db Database[Tx], replica *engine.Replica, apply func(*Tx, C) (R, error)) func(C) (outcome[R], bool) {
	return func(command C) (out outcome[R], began bool) {
		var result R
		out.err = db.Update(func(tx *Tx) error {
			began = true
			return replica.Permit(func() (err error) {
				// A panic that ended the process would end every node, and again at every restart.
				defer func() {
					if cause := recover(); cause != nil {
						err = &panicError{cause, debug.Stack()}
					}
				}()
				result, err = apply(tx, command)
				return err
			})
		})
		if out.err == nil {
			out.result = result
		}
		return out, began
	}
}

type panicError struct {
	cause any
	stack []byte
}

func (e *panicError) Error() string { return fmt.Sprintf("%v: %v", ErrPanicked, e.cause) }
func (e *panicError) Unwrap() error { return ErrPanicked }

// Apply returns an outcome[R].
func (m *machine[C, R]) Apply(log *raft.Log) any {
	if m.failure != nil {
		return outcome[R]{err: unknownOutcome(m.failure)}
	}
	// A snapshot that arrives late sets Raft back, but not the database.
	if log.Index <= m.applied.Load() {
		return outcome[R]{err: ErrUnknownOutcome}
	}
	apply := m.applyCommand
	if entry.IsExpiry(log.Data) {
		apply = m.applyExpiry
	}
	out, err := apply(log)
	if err != nil {
		return outcome[R]{err: unknownOutcome(m.fail(fmt.Errorf("log entry %d: %w", log.Index, err)))}
	}
	m.advance(log.Index)
	return out
}

// applyCommand returns an error if this node could not do what the others do.
func (m *machine[C, R]) applyCommand(log *raft.Log) (outcome[R], error) {
	command, note, err := m.open(log.Data, log.Extensions)
	if err != nil {
		return outcome[R]{}, err
	}
	out, began := m.transact(command)
	if !began {
		return out, out.err
	}
	if p, ok := errors.AsType[*panicError](out.err); ok {
		m.logger.Error("raftstore: a command panicked", "index", log.Index, "panic", p.cause, "stack", string(p.stack))
	}
	// This comes before advance: a forwarder that sees the index without its outcome takes that for lost.
	if forwarder, ok := m.tickets.LoadAndDelete(note.Ticket); ok {
		forwarder.(chan outcome[R]) <- out
	}
	return out, nil
}

func (m *machine[C, R]) applyExpiry(log *raft.Log) (out outcome[R], err error) {
	cutoffs, err := m.openExpiry(log.Data)
	if err != nil {
		return out, err
	}
	out.err = m.target.Replica.Expire(cutoffs)
	if errors.Is(out.err, wt.ErrClosed) {
		return out, out.err
	}
	return out, nil
}

// check fails if Apply could not read a log entry.
func (m *machine[C, R]) check(log *raft.Log) (err error) {
	if entry.IsExpiry(log.Data) {
		_, err = m.openExpiry(log.Data)
	} else {
		_, _, err = m.open(log.Data, log.Extensions)
	}
	return err
}

func (m *machine[C, R]) reportHookPanic(cause any) {
	m.logger.Error("raftstore: an OnCommit function panicked", "panic", cause, "stack", string(debug.Stack()))
}

// open reads a log entry. It is safe for concurrent use.
func (m *machine[C, R]) open(data, extensions []byte) (command C, note entry.Note, err error) {
	if note, err = entry.ReadNote(extensions); err == nil {
		command, err = m.codec.Open(data)
	}
	if err == nil {
		entry.FixZones(&command, note.Offsets)
	}
	return command, note, err
}

// advance notes that the database holds the commands up to an index.
func (m *machine[C, R]) advance(index uint64) {
	sum, _ := m.target.Replica.Digest()
	m.trail.Add(drift.Mark{Index: index, Sum: sum})
	m.applied.Store(index)
	m.advanced.fire()
}

func (m *machine[C, R]) fail(cause error) error {
	m.failure = cause
	m.halt(cause)
	return cause
}

// StoreConfiguration has nothing to keep. Without it, Raft refuses to take a snapshot between a
// change of members and the next command.
func (m *machine[C, R]) StoreConfiguration(uint64, raft.Configuration) {}

func (m *machine[C, R]) Restore(in io.ReadCloser) error {
	if m.failure != nil {
		return m.failure
	}
	err := m.restore(in)
	if err == nil {
		err = m.adoptSnapshot() // Raft appends nothing until Restore returns
	}
	if err != nil {
		return m.fail(fmt.Errorf("the leader's snapshot: %w", err))
	}
	return nil
}

func (m *machine[C, R]) restore(in io.Reader) error {
	applied, err := m.target.Restore(in, m.applied.Load())
	if err == nil {
		m.advance(applied)
	}
	return err
}

func (m *machine[C, R]) Snapshot() (raft.FSMSnapshot, error) {
	if m.failure != nil {
		return nil, m.failure
	}
	return &frozenState{&m.target, m.target.DB.View(), m.applied.Load()}, nil
}

// A frozenState is written out beside the commands that follow it.
type frozenState struct {
	target  *snapshot.Target
	view    engine.Scope
	applied uint64
}

// Persist leaves it to Raft to close or cancel the sink, which it does in either case.
func (s *frozenState) Persist(sink raft.SnapshotSink) error {
	return snapshot.Write(sink, s.target.DB, s.view, s.applied, s.target.Renames...)
}

func (s *frozenState) Release() { s.view.CloseView() }
