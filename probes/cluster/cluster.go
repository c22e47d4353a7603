package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/worktable/worktable/runtime/raftstore"
)

//go:generate go tool worktablegen

// An Event is both the row and the command that inserts it.
type Event struct {
	ID     uint64 `wt:"pk,auto"`
	Source int    `wt:"index"`
	Text   string
}

func record(tx *DBTx, event Event) (uint64, error) { return tx.Event.Insert(event) }

type replica struct {
	*raftstore.Node[Event, uint64]
	db *DB
}

const size = 3

// A cluster is nodes in this process, which talk over loopback and sync to one disk.
type cluster struct {
	dir      string
	replicas []replica
}

// withCluster runs measure on a new cluster that has a leader.
func withCluster(ctx context.Context, parent string, timeout time.Duration, measure func(*cluster, replica) error) (err error) {
	var c cluster
	if c.dir, err = os.MkdirTemp(parent, "worktable-cluster"); err != nil {
		return err
	}
	defer func() {
		for _, r := range c.replicas {
			err = errors.Join(err, r.Close())
		}
		err = errors.Join(err, os.RemoveAll(c.dir))
	}()
	if err := c.start(timeout); err != nil {
		return err
	}
	leader, err := c.write(ctx)
	if err != nil {
		return err
	}
	return measure(&c, leader)
}

func (c *cluster) start(timeout time.Duration) (err error) {
	listeners, members := make([]net.Listener, size), make([]raftstore.Member, size)
	for i := range listeners {
		if listeners[i], err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return err
		}
		members[i] = raftstore.Member{ID: fmt.Sprint(i), Address: listeners[i].Addr().String()}
	}
	for i, m := range members {
		db := NewDB()
		node, err := raftstore.Open(db, record, raftstore.Config{
			ID: m.ID, Dir: filepath.Join(c.dir, m.ID), Listener: listeners[i], Bootstrap: members, ElectionTimeout: timeout,
			Logger: slog.New(slog.DiscardHandler), // the others would warn of each node that is stopped
		})
		if err != nil {
			return err
		}
		c.replicas = append(c.replicas, replica{node, db})
	}
	return nil
}

// write tries every node until one has acknowledged a command, and returns that node.
func (c *cluster) write(ctx context.Context) (replica, error) {
	for {
		for _, r := range c.replicas {
			_, err := r.Propose(ctx, Event{})
			if !errors.Is(err, raftstore.ErrNotLeader) && !errors.Is(err, raftstore.ErrUnknownOutcome) {
				return r, err
			}
		}
		time.Sleep(time.Millisecond)
	}
}

// stop closes a node without a hand-over, so the others learn of it only from its silence.
func (c *cluster) stop(r replica) error {
	c.replicas = slices.DeleteFunc(c.replicas, func(other replica) bool { return other == r })
	return r.Close()
}

// checkRows fails unless every node comes to hold that many rows.
func (c *cluster) checkRows(ctx context.Context, leader replica, want int) error {
	for _, r := range c.replicas {
		if err := r.WaitApplied(ctx, leader.Status().Applied); err != nil {
			return err
		}
		if got := r.db.Event.Len(); got != want {
			return fmt.Errorf("a node has %d rows, but %d were acknowledged", got, want)
		}
	}
	return nil
}
