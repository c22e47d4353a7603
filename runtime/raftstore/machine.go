package raftstore

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"github.com/petermattis/goid"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
	"github.com/worktable/worktable/runtime/raftstore/internal/entry"
	"github.com/worktable/worktable/runtime/raftstore/internal/snapshot"
)

// A machine is the database as Raft's state machine. Raft calls it from one goroutine.
type machine[C, R any] struct {
	target   snapshot.Target
	program  program
	codec    entry.Codec[C]
	transact transactor[C, R]
	tolerant bool // Config.TolerateDrift
	logger   *slog.Logger
	disk     *disk.Guard
	trail    *drift.Trail

	halt           func(cause error)
	adopt          func(disk.Cluster) error
	foreignOutcome func(*raft.Log, entry.Note) (*drift.Mark, error)

	tickets   sync.Map      // from the ticket of a command that this node has forwarded to a chan outcome[R]
	applied   atomic.Uint64 // the log index of the last command in the database
	advanced  signal
	disputed  atomic.Bool  // another node differs, and a third has yet to say who is right
	goroutine atomic.Int64 // Raft's, which runs the function and its hooks

	replaying  bool   // the commands are those of an earlier run
	inherited  uint64 // the last entry of a program with other rules that the log had at Open
	complaints repeats
	failure    error // once set, nothing more is applied
	unsaved    error // why the marks' file lacks some
}

// An outcome is what the proposer of a command gets.
type outcome[R any] struct {
	result R
	err    error
	// written says how many rows the command wrote. A function may take a refused update for a result, which
	// neither its error nor the number of rows shows.
	written uint64
}

// ApplyBatch returns an outcome[R] for each command.
func (m *machine[C, R]) ApplyBatch(logs []*raft.Log) []any {
	m.goroutine.Store(goid.Get())
	outcomes := make([]any, len(logs))
	for i, log := range logs {
		if log.Type == raft.LogCommand {
			outcomes[i] = m.Apply(log)
		}
	}
	// The marks leave the process before any of the commands is acknowledged.
	if err := m.trail.Flush(); err != nil {
		m.unsaved = m.fail(fmt.Errorf("noting the outcomes of commands: %w", err))
	}
	return outcomes
}

// Apply is one step of ApplyBatch.
func (m *machine[C, R]) Apply(log *raft.Log) any {
	if m.failure != nil {
		return outcome[R]{err: unknownOutcome(m.failure)}
	}
	// Raft starts behind what Open has replayed, and a snapshot that arrives late sets it back.
	if log.Index <= m.applied.Load() {
		return outcome[R]{err: ErrUnknownOutcome}
	}
	out, err := m.apply(log)
	if errors.Is(err, errInterrupted) {
		m.failure = err
	} else if err != nil {
		err = m.fail(fmt.Errorf("log entry %d: %w", log.Index, err))
	}
	if err != nil {
		return outcome[R]{err: unknownOutcome(err)}
	}
	return out
}

// apply returns an error if this node could not do what the others do.
func (m *machine[C, R]) apply(log *raft.Log) (out outcome[R], err error) {
	if entry.IsIdentity(log.Data) {
		cluster, err := entry.OpenIdentity(log.Data)
		if err == nil && !m.replaying {
			err = m.adopt(cluster)
		}
		return out, err
	}
	run, note, err := m.open(log.Data, log.Extensions)
	if err != nil {
		return out, err
	}
	expected, err := m.expectation(log, note)
	if err != nil {
		return out, err
	}
	// The snapshots of formats 1 and 2 have no times, so their entries get none either, or the nodes would differ.
	var committed time.Time
	if note.Build != 0 {
		committed = log.AppendedAt
	}
	m.target.Replica.SetTime(committed)
	m.target.Replica.SetOldFormat(note.Build == 0)
	out, began := run(expected != nil && expected.Refused)
	if !began {
		return out, out.err
	}
	if p, ok := errors.AsType[*panicError](out.err); ok && !m.replaying {
		m.logger.Error("raftstore: a command panicked", "index", log.Index, "panic", p.cause, "stack", string(p.stack))
	}
	if out.err != nil && expected == nil && note.Build == 0 && m.complaints.allow("old refusal") {
		m.logger.Warn("raftstore: a command in the log of an earlier version is refused; that log does not say whether it was before",
			"index", log.Index, "error", out.err)
	}
	sum, counts := m.target.Replica.Digest()
	mark := drift.Mark{Index: log.Index, Layout: m.program.Layout, Sum: sum, Tables: m.program.Tables, Counts: uint32((counts + out.written) >> 32), Refused: out.err != nil}
	if expected != nil {
		if err := m.holdTo(*expected, mark, note, out.err); err != nil {
			return out, err
		}
	}
	if log.Index > m.trail.Last() {
		m.trail.Add(mark)
	}
	// This comes before advance: a forwarder that sees the index without its outcome takes that for lost.
	if forwarder, ok := m.tickets.LoadAndDelete(note.Ticket); ok {
		forwarder.(chan outcome[R]) <- out
	}
	m.advance(log.Index)
	return out, nil
}

// expectation returns the mark that a command must leave, or nil if it is for this program to decide.
func (m *machine[C, R]) expectation(log *raft.Log, note entry.Note) (*drift.Mark, error) {
	if m.replaying {
		if mark, found := m.trail.At(log.Index); found {
			return new(mark), nil
		}
	} else if note.Build != m.program.Build && note.Build != 0 {
		return m.foreignOutcome(log, note)
	}
	return nil, nil
}

// holdTo fails if a command has done something else than it did before, or on another node.
func (m *machine[C, R]) holdTo(expected, got drift.Mark, note entry.Note, refusal error) error {
	lost, ownCommand := got.Refused && !expected.Refused, note.Build == m.program.Build
	if !lost && !got.Contradicts(expected) {
		return nil
	}
	what := "leaves other rows than it did"
	if lost {
		what = fmt.Sprintf("is refused (%v), but was applied", refusal)
	}
	err := fmt.Errorf("%w: the command %s when it was acknowledged: open the node with the release that took the command; "+
		"once that has been closed, a release that accepts its rows can follow", wt.ErrSchema, what)
	if ownCommand {
		err = fmt.Errorf("%w; if this is that release, %w, since its function is not deterministic, and Config.TolerateDrift lets it go on", err, ErrDrifted)
	}
	if !m.tolerant || lost && !ownCommand {
		return err
	}
	if m.complaints.allow("difference") {
		m.logger.Error("raftstore: the node goes on", "index", got.Index, "cause", err)
	}
	return nil
}

// A runner applies an entry, and rolls it back if it is overruled. It reports whether its transaction could begin.
type runner[R any] func(overruled bool) (out outcome[R], began bool)

// open reads a command or an expiry. It is safe for concurrent use.
func (m *machine[C, R]) open(data, extensions []byte) (_ runner[R], note entry.Note, err error) {
	if note, err = entry.ReadNote(extensions); err != nil {
		return nil, note, err
	}
	if entry.IsExpiry(data) {
		cutoffs, err := m.openExpiry(data)
		return func(overruled bool) (out outcome[R], began bool) {
			if out.err = errOverruled; !overruled {
				out.err = m.target.Replica.Expire(cutoffs)
			}
			return out, !errors.Is(out.err, wt.ErrClosed)
		}, note, err
	}
	command, err := m.codec.Open(data)
	if err != nil {
		return nil, note, err
	}
	entry.FixZones(&command, note)
	return func(overruled bool) (outcome[R], bool) { return m.transact(command, overruled) }, note, nil
}

// check is given the log's entries at Open, and fails if apply could not read one.
func (m *machine[C, R]) check(log *raft.Log) error {
	if entry.IsIdentity(log.Data) {
		_, err := entry.OpenIdentity(log.Data)
		return err
	}
	_, note, err := m.open(log.Data, log.Extensions)
	if note.Rules != m.program.Rules && note.Rules != 0 {
		m.inherited = max(m.inherited, log.Index)
	}
	return err
}

// replay applies a command that an earlier run of the node has applied.
func (m *machine[C, R]) replay(log *raft.Log) error {
	m.replaying = true
	defer func() { m.replaying = false }()
	_, err := m.apply(log)
	return err
}

// runHook leaves out the hooks of a replay, since a command gets its mark only after they have run.
func (m *machine[C, R]) runHook(hook func()) {
	defer func() {
		if cause := recover(); cause != nil {
			m.logger.Error("raftstore: an OnCommit function panicked", "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	if !m.replaying {
		hook()
	}
}

// refuseNesting fails in the function that applies commands, and in its hooks, where a call of the node would
// wait for itself.
func (m *machine[C, R]) refuseNesting() error {
	if m.goroutine.Load() == goid.Get() {
		return fmt.Errorf("%w: the function that applies commands, and its OnCommit functions, cannot call the node; start a goroutine", wt.ErrInTransaction)
	}
	return nil
}

// advance notes that the database holds the commands up to an index.
func (m *machine[C, R]) advance(index uint64) {
	m.applied.Store(index)
	m.advanced.fire()
}

func (m *machine[C, R]) fail(cause error) error {
	m.failure = cause
	m.halt(cause)
	return cause
}
