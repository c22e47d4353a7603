package disk

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/wal/errs"
)

const stateKey = "worktable.state"

// A Cluster is a cluster's identity. The zero value stands for none.
type Cluster struct {
	Founders uint64 `json:"founders"` // a hash of the members that it was started with, or 0
	Random   uint64 `json:"random"`
}

// NewCluster returns an identity that no other cluster has.
func NewCluster(founders uint64) Cluster {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return Cluster{founders, binary.LittleEndian.Uint64(random[:]) | 1}
}

// Known reports whether c is an identity.
func (c Cluster) Known() bool { return c != Cluster{} }

// State is what a node knows about its own directory. One of format 1 or 2 starts with the zero value.
type State struct {
	Cluster Cluster `json:"cluster"`
	// Joining says that the directory is new, and may have replaced one that had voted and held committed
	// entries. The node takes no part in elections meanwhile.
	Joining bool `json:"joining"`
	// Running identifies the rules of the program that runs the node. It is 0 after a stop in good order.
	Running uint64 `json:"running"`
	// Forgotten has, for a program's rules, the last log index that it may have applied here without leaving a mark.
	Forgotten map[uint64]uint64 `json:"forgotten"`
}

// AnyRules stands for whatever program ran on a directory that has been lost.
const AnyRules = 0

// Forget notes that marks up to a log index may be missing.
func (s *State) Forget(rules, index uint64) {
	forgotten := map[uint64]uint64{} // the old map still has readers
	maps.Copy(forgotten, s.Forgotten)
	forgotten[rules] = max(forgotten[rules], index)
	s.Forgotten = forgotten
}

// HasForgotten reports whether a program with these rules may have applied an entry without leaving a mark.
func (s State) HasForgotten(rules, index uint64) bool {
	return s.Joining || index <= max(s.Forgotten[rules], s.Forgotten[AnyRules])
}

func loadState(log Store, snapshots raft.SnapshotStore) (state State, err error) {
	data, err := log.Get([]byte(stateKey))
	if err != nil && isAbsent(err) {
		used, err := raft.HasExistingState(log, log, snapshots)
		return State{Joining: !used}, err
	}
	if err == nil && json.Unmarshal(data, &state) != nil {
		err = fmt.Errorf("%w: %s cannot be read", errs.ErrCorrupt, stateKey)
	}
	return state, err
}

func saveState(log Store, state State) error {
	data, _ := json.Marshal(state) // it has only numbers and booleans
	return log.Set([]byte(stateKey), data)
}

// State returns what has last been saved.
func (g *Guard) State() State { return *g.state.Load() }

// ChangeState saves what change makes of the state. Calls run one at a time.
func (g *Guard) ChangeState(change func(*State)) error {
	g.stateLock <- struct{}{}
	defer func() { <-g.stateLock }()
	state := g.State()
	if change(&state); reflect.DeepEqual(state, g.State()) {
		return nil
	}
	err := g.try("saving the node's state", func() error { return saveState(g.dir.Log, state) })
	if err == nil {
		g.state.Store(&state)
	}
	return err
}

// ErrJoining is the answer of a node to all that it must not do while State.Joining is set.
var ErrJoining = errors.New("the node is on a new directory, and has not caught up with its cluster yet")
