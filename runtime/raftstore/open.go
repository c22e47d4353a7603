package raftstore

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/raft"
	boltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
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
// rolls that back. apply must be deterministic, and must not call the node.
//
// Commands travel as JSON, and Propose refuses one that would not arrive as it was sent. Results
// never leave the node that has made them, so they can be of any type.
//
// When Open returns, db holds the latest snapshot. The commands after it are applied as soon as a
// leader has confirmed them. The errors include wt.ErrLocked, wt.ErrCorrupt and wt.ErrSchema.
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
	n.machine = &machine[C, R]{
		target: snapshot.Target{
			DB: engine.Of(db), Replica: replica,
			AllowDrop: options.AllowDrop, Renames: options.Renames,
		},
		codec:    entry.Codec[C](codec),
		transact: transactor(db, replica, apply),
		logger:   config.Logger,
		halt:     n.halt,
	}
	replica.OnHookPanic(n.machine.reportHookPanic)
	if err := n.start(); err != nil {
		replica.Release()
		return nil, err
	}
	go n.shutDownWhenStopped()
	return n, nil
}

func (n *Node[C, R]) start() (err error) {
	settings := n.config.raft()
	if n.machine.layout, err = layoutOf(n.machine.target.DB); err != nil {
		return err
	}
	if simulated := n.config.simulation.dir; simulated != nil {
		n.dir, err = simulated()
	} else {
		n.dir, err = disk.Open(n.config.Dir, n.config.ID, settings.Logger, func(log *boltdb.BoltStore, snapshots raft.SnapshotStore) error {
			return n.config.bootstrap(settings, log, snapshots)
		})
	}
	if err != nil {
		return err
	}
	err = n.dir.Recover(n.machine.check, n.machine.restore)
	if err == nil {
		err = n.startRaft(settings)
	}
	if err != nil {
		return errors.Join(err, n.dir.Close())
	}
	return nil
}

func (c *Config) bootstrap(settings *raft.Config, log disk.Store, snapshots raft.SnapshotStore) error {
	if len(c.Bootstrap) == 0 {
		return nil
	}
	var members raft.Configuration
	for _, m := range c.Bootstrap {
		if m.ID == c.ID && m.Address != c.Address {
			return fmt.Errorf("Config.Bootstrap has this node at %s, but its address is %s", m.Address, c.Address)
		}
		members.Servers = append(members.Servers, m.server())
	}
	// Only protocol versions before 3 use the transport here.
	if err := raft.BootstrapCluster(settings, log, log, snapshots, nil, members); err != nil {
		return fmt.Errorf("Config.Bootstrap: %w", err)
	}
	return nil
}

func (n *Node[C, R]) startRaft(settings *raft.Config) (err error) {
	n.disk = n.dir.Guard(func(cause error) error {
		n.halt(cause)
		return n.Err()
	})
	if n.revivalTerm, err = n.disk.RevivalTerm(); err != nil {
		return err
	}
	n.machine.adoptSnapshot = n.disk.AdoptSnapshot
	n.network = network.New(n.config.Listener, n.config.Address, n.config.Dial, n.serve)
	wire := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: n.network, Logger: settings.Logger, Timeout: transport.Timeout, MaxPool: pooledConnections,
		// No pipeline: when a follower refuses an entry, its reader leaves while a send can still be
		// waiting for it, and replication to that follower would hang.
		MaxRPCsInFlight: 1,
	})
	n.transport = transport.New(wrapped(wire, n.config.simulation.wire), n.disk, n.revivalTerm)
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
	n.background.Go(n.watchForDrift)
	n.background.Go(n.proposeExpiry)
	close(n.started)
	return nil
}

func wrapped(wire transport.Wire, wrap func(transport.Wire) transport.Wire) transport.Wire {
	if wrap == nil {
		return wire
	}
	return wrap(wire)
}
