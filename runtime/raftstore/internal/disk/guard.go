package disk

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// These are Raft's keys in its stable store.
const (
	termKey          = "CurrentTerm"
	voteTermKey      = "LastVoteTerm"
	voteCandidateKey = "LastVoteCand"
)

// A Position names a log entry.
type Position struct{ Index, Term uint64 }

// A Guard is a directory as Raft sees it: its log, stable store and snapshot store.
//
// The first failure of the log is reported, and every later use fails too. Where Raft would panic on
// an error, the Guard ends the calling goroutine instead, so that Raft acts on nothing unsaved.
// Goroutines other than Raft's must therefore not call GetLog or SetUint64.
type Guard struct {
	dir    *Dir
	log    raft.LogStore // a cache of dir.Log
	report func(cause error) error

	failure  atomic.Pointer[error]
	covered  atomic.Pointer[Position]
	emptied  atomic.Bool // Raft still remembers the end of a log that a snapshot has replaced
	voteTerm uint64      // of the vote that is being saved; only Raft's main goroutine votes

	state     atomic.Pointer[State]
	stateLock chan struct{}
}

// Guard follows Recover. report hears of the first failure, and returns the error to give for it.
func (d *Dir) Guard(report func(cause error) error) *Guard {
	g := &Guard{dir: d, log: &cachedLog{LogStore: d.Log}, report: report, stateLock: make(chan struct{}, 1)}
	g.state.Store(&d.state)
	g.covered.Store(new(Position))
	if d.latest != nil {
		g.covered.Store(&Position{d.latest.Index, d.latest.Term})
	}
	return g
}

func isAbsent(err error) bool {
	// Raft, too, knows a missing key only by this text.
	return errors.Is(err, raft.ErrLogNotFound) || err.Error() == "not found"
}

func (g *Guard) try(what string, use func() error) error {
	if failure := g.failure.Load(); failure != nil {
		return *failure
	}
	err := g.dir.guarded(use)
	if err == nil || isAbsent(err) {
		return err
	}
	err = g.report(fmt.Errorf("%s in %s: %w", what, g.dir.logPath(), err))
	g.failure.CompareAndSwap(nil, &err)
	return err
}

func fetch[T any](g *Guard, what string, read func() (T, error)) (value T, err error) {
	err = g.try(what, func() (err error) {
		value, err = read()
		return err
	})
	return value, err
}

// FirstIndex is for Raft.
func (g *Guard) FirstIndex() (uint64, error) { return fetch(g, "reading the log", g.log.FirstIndex) }

// LastIndex is for Raft.
func (g *Guard) LastIndex() (uint64, error) { return fetch(g, "reading the log", g.log.LastIndex) }

func (g *Guard) read(index uint64, entry *raft.Log) error {
	return g.try("reading the log", func() error { return g.log.GetLog(index, entry) })
}

// GetLog is for Raft, which panics if it cannot read a committed entry.
func (g *Guard) GetLog(index uint64, entry *raft.Log) error {
	err := g.read(index, entry)
	if err != nil && !isAbsent(err) {
		runtime.Goexit()
	}
	return err
}

// StoreLog is for Raft.
func (g *Guard) StoreLog(entry *raft.Log) error { return g.StoreLogs([]*raft.Log{entry}) }

// StoreLogs is for Raft.
func (g *Guard) StoreLogs(entries []*raft.Log) error {
	if entries[0].Index == correctionIndex {
		g.emptied.Store(false)
		return nil
	}
	for _, entry := range entries {
		g.dir.noteMembers(entry)
	}
	return g.try("appending to the log", func() error { return g.log.StoreLogs(entries) })
}

// DeleteRange is for Raft.
func (g *Guard) DeleteRange(first, last uint64) error {
	return g.try("shortening the log", func() error { return g.log.DeleteRange(first, last) })
}

// Get is for Raft.
func (g *Guard) Get(key []byte) ([]byte, error) {
	return fetch(g, "reading the vote", func() ([]byte, error) { return g.dir.Log.Get(key) })
}

// GetUint64 is for Raft.
func (g *Guard) GetUint64(key []byte) (uint64, error) {
	return fetch(g, "reading the term", func() (uint64, error) { return g.dir.Log.GetUint64(key) })
}

// SetUint64 is for Raft, which panics if it cannot save its term.
func (g *Guard) SetUint64(key []byte, value uint64) error {
	if string(key) == voteTermKey {
		if g.State().Joining { // not even for itself, where the start of the log shows it as the only voter
			return ErrJoining
		}
		g.voteTerm = value
		return nil
	}
	if g.try("saving the term", func() error { return g.dir.Log.SetUint64(key, value) }) != nil {
		runtime.Goexit()
	}
	return nil
}

// Set is for Raft, which gives a vote's term and then its candidate. They are saved the other way
// round: a crash between the two would leave a vote in the new term for the previous candidate,
// which Raft would confirm without a look at that candidate's log.
func (g *Guard) Set(key, value []byte) error {
	return g.try("saving the vote", func() error {
		if err := g.dir.Log.Set(key, value); err != nil || string(key) != voteCandidateKey {
			return err
		}
		return g.dir.Log.SetUint64([]byte(voteTermKey), g.voteTerm)
	})
}

// Covered returns the last entry that the node's snapshot covers. All up to it are committed.
func (g *Guard) Covered() Position { return *g.covered.Load() }

func (g *Guard) cover(p Position) {
	for old := g.covered.Load(); old.Index < p.Index && !g.covered.CompareAndSwap(old, &p); {
		old = g.covered.Load()
	}
}

// EntryAt returns an entry of the log. Any goroutine can call it.
func (g *Guard) EntryAt(index uint64) (entry raft.Log, found bool) {
	if g.read(index, &entry) != nil {
		return raft.Log{}, false
	}
	return entry, true
}

// TermAt returns the term of an entry, or 0 if the log lacks it.
func (g *Guard) TermAt(index uint64) uint64 {
	entry, _ := g.EntryAt(index)
	return entry.Term
}

// Holds reports whether the node has a committed entry, in its log or in its snapshot.
func (g *Guard) Holds(p Position) bool {
	return g.TermAt(p.Index) == p.Term || p.Index <= g.Covered().Index
}

// AdoptSnapshot follows the restoring of a leader's snapshot, and drops the log that it overrules.
// Nothing may append meanwhile.
func (g *Guard) AdoptSnapshot() error {
	return g.try("dropping the log", func() error {
		latest, err := g.dir.newestSnapshot()
		if latest == nil {
			return errors.Join(errors.New("the snapshot is gone"), err)
		}
		if err := dropSuperseded(g.log, latest); err != nil {
			return err
		}
		g.cover(Position{latest.Index, latest.Term})
		last, err := g.log.LastIndex()
		g.emptied.Store(last == 0)
		return err
	})
}

// correctionIndex opens a batch that is not to be stored.
const correctionIndex = math.MaxUint64

// Correction returns entries that Raft must be sent after AdoptSnapshot, or nil once it has been.
//
// Raft remembers the last entry of the dropped log, and would refuse all that follows the snapshot. It
// forgets only by appending. It takes these entries as new because of the first, and remembers the second.
func (g *Guard) Correction() []*raft.Log {
	if !g.emptied.Load() {
		return nil
	}
	end := g.Covered()
	return []*raft.Log{{Index: correctionIndex, Type: raft.LogNoop}, {Index: end.Index, Term: end.Term, Type: raft.LogNoop}}
}
