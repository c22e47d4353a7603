package raftstore

import (
	"context"
	"errors"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
	"github.com/worktable/worktable/runtime/raftstore/internal/entry"
	"github.com/worktable/worktable/runtime/raftstore/internal/network"
	"github.com/worktable/worktable/runtime/raftstore/internal/snapshot"
	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
)

// Database is a generated *DB, whose transactions are of type Tx.
type Database[Tx any] interface {
	engine.Holder
	Update(func(*Tx) error) error
}

// A Codec turns commands into bytes and back, in place of JSON. Decode must go on reading what
// earlier releases of the program wrote, and fail on what it does not understand in full.
type Codec[C any] struct {
	Encode func(C) ([]byte, error)
	Decode func([]byte) (C, error)
}

const pooledConnections = 3

// Open starts a node that keeps db, which must be fresh from NewDB, equal to the cluster's state.
//
// Every node calls apply once for each command, one at a time, in a transaction. An error or a panic
// rolls that back. apply must be deterministic.
//
// Commands travel as JSON, and Propose refuses one that would not arrive as it was sent. Results
// never leave the node that has made them, so they can be of any type.
//
// When Open returns, db holds the commands that the node had applied when it last ran, or after a power cut
// nearly all. The errors include wt.ErrLocked, wt.ErrCorrupt and wt.ErrSchema.
func Open[Tx, C, R any](db Database[Tx], apply func(tx *Tx, command C) (R, error), config Config) (*Node[C, R], error) {
	return OpenWithCodec(db, apply, Codec[C]{}, config)
}

// OpenWithCodec is Open with another encoding for new commands. It still reads those in JSON.
func OpenWithCodec[Tx, C, R any](db Database[Tx], apply func(tx *Tx, command C) (R, error), codec Codec[C], config Config) (_ *Node[C, R], err error) {
	defer func() {
		if err != nil && config.Listener != nil {
			_ = config.Listener.Close() // it may be closed already
		}
	}()
	if db == nil || apply == nil || (codec.Encode == nil) != (codec.Decode == nil) {
		return nil, errors.New("a node needs a database, a function that applies commands, and both halves of a Codec if it has one")
	}
	options, err := config.schemaOptions()
	if err != nil {
		return nil, err
	}
	if err := config.complete(); err != nil {
		return nil, err
	}
	replica, err := engine.Of(db).Reserve()
	if err != nil {
		return nil, err
	}
	n := &Node[C, R]{config: config, slots: make(chan struct{}, maxPending), started: make(chan struct{}), done: make(chan struct{})}
	n.running, n.stop = context.WithCancelCause(context.Background())
	n.connected, n.disconnect = context.WithCancel(context.Background())
	n.peers.clients = map[Member]*client{}
	n.machine = &machine[C, R]{
		target: snapshot.Target{
			DB: engine.Of(db), Replica: replica,
			AllowDrop: options.AllowDrop, Renames: options.Renames,
		},
		codec:    entry.Codec[C](codec),
		transact: newTransactor(db, replica, apply),
		tolerant: config.TolerateDrift,
		logger:   config.Logger,
		halt:     n.halt, adopt: n.adopt, foreignOutcome: n.foreignOutcome,
	}
	n.machine.program = programOf(&n.machine.target)
	replica.RunHooksWith(n.machine.runHook)
	if err := n.start(); err != nil {
		n.stop(err)
		n.disconnect()
		if n.machine.applied.Load() > 0 {
			err = errors.Join(err, replica.Clear())
		}
		replica.Release()
		return nil, err
	}
	go n.shutDownWhenStopped()
	return n, nil
}

func (n *Node[C, R]) start() (err error) {
	settings := n.config.raft(newRaftLogger(n.running, n.config.Logger))
	if simulated := n.config.simulation.dir; simulated != nil {
		n.dir, err = simulated()
	} else {
		n.dir, err = disk.Open(n.config.Dir, n.config.ID, settings.Logger)
	}
	if err != nil {
		return err
	}
	if err = n.recover(); err == nil {
		err = n.startRaft(settings)
	}
	if err != nil {
		return errors.Join(err, n.dir.Close())
	}
	return nil
}

// recover brings the database back to where the node's last run left it.
func (n *Node[C, R]) recover() (err error) {
	m := n.machine
	if m.trail, err = drift.OpenTrail(n.dir.Marks); err != nil {
		return err
	}
	if err := n.dir.Recover(m.check, m.restore); err != nil {
		return err
	}
	if err := n.dir.Replay(m.applied.Load(), m.trail.Last(), m.replay); err != nil {
		return err
	}
	n.disk = n.dir.Guard(func(cause error) error {
		n.halt(cause)
		return n.Err()
	})
	m.disk = n.disk
	last, err := n.disk.LastIndex()
	if err == nil && n.disk.State().Joining && last == 0 {
		err = n.config.checkOwnEntry()
	}
	if err != nil {
		return err
	}
	return n.disk.ChangeState(func(s *disk.State) {
		if s.Running != 0 {
			s.Forget(s.Running, last)
		}
		s.Running = m.program.Rules
	})
}

func (n *Node[C, R]) startRaft(settings *raft.Config) (err error) {
	n.network = network.New(n.config.Listener, n.config.Address, n.config.Dial, n.config.tls, n.serve)
	wire := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: n.network, Logger: settings.Logger, Timeout: transport.Timeout, MaxPool: pooledConnections,
		// No pipeline: when a follower refuses an entry, its reader leaves while a send can still be
		// waiting for it, and replication to that follower would hang.
		MaxRPCsInFlight: 1,
	})
	n.transport = transport.New(wrapped(wire, n.config.simulation.wire), n.disk, gate[C, R]{n})
	// If the disk fails, the guard ends the goroutine that has called it.
	var starting sync.WaitGroup
	starting.Go(func() {
		n.raft, err = raft.NewRaft(settings, n.machine, n.disk, n.disk, n.disk, wrapped(n.transport, n.config.simulation.transport))
	})
	starting.Wait()
	if n.raft == nil {
		n.stop(err)
		return errors.Join(n.Err(), n.transport.Close())
	}
	// The filter is called at once, where a channel would miss changes.
	n.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if _, ok := o.Data.(raft.LeaderObservation); ok {
			n.leaderChanged.fire()
		}
		return false
	}))
	n.background.Go(func() { n.transport.Receive(n.raft) })
	n.background.Go(n.join)
	n.background.Go(n.prepareTerms)
	n.background.Go(n.watchForDrift)
	n.background.Go(n.proposeExpiry)
	close(n.started)
	return nil
}

// awaitStart is for the goroutines that Raft starts before the node is complete. It returns false if the node
// has been cut off, as it is when Open fails.
func (n *Node[C, R]) awaitStart() bool {
	select {
	case <-n.started:
		return true
	case <-n.connected.Done():
		return false
	}
}

func wrapped(wire transport.Wire, wrap func(transport.Wire) transport.Wire) transport.Wire {
	if wrap == nil {
		return wire
	}
	return wrap(wire)
}
