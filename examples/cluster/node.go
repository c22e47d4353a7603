package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/worktable/worktable/runtime/raftstore"
)

// A request places an order or, without one, lists the orders: linearizably on the leader, or
// locally once the node has applied the log up to After.
type request struct {
	Place *Place
	After uint64
}

type reply struct {
	ID      uint64
	Orders  []Order
	Applied uint64

	Err    string
	Retry  bool   // another node, or this one later, may do better
	Leader string // which one, if this node knows
}

// serve is a node's process. It says where it listens, learns who the members are, and then answers
// requests until its standard input ends. A real service would take them from the network.
func serve(id, dir, address string) (err error) {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	var members []raftstore.Member
	if err := errors.Join(out.Encode(listener.Addr().String()), in.Decode(&members)); err != nil {
		return err
	}

	db := NewDB()
	node, err := raftstore.Open(db, place, raftstore.Config{
		ID: id, Dir: dir, Listener: listener, Bootstrap: members,
		ElectionTimeout: 300 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	for {
		var r request
		if err := in.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := out.Encode(answer(node, db, r)); err != nil {
			return err
		}
	}
}

func answer(node *raftstore.Node[Place, uint64], db *DB, r request) (out reply) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var err error
	switch {
	case r.Place != nil:
		out.ID, err = node.Propose(ctx, *r.Place)
	case r.After == 0:
		err = node.Barrier(ctx)
	default:
		err = node.WaitApplied(ctx, r.After)
	}
	if refusal, ok := errors.AsType[*raftstore.NotLeaderError](err); ok {
		return reply{Err: err.Error(), Retry: true, Leader: refusal.Leader.ID}
	}
	if err != nil {
		return reply{Err: err.Error(), Retry: errors.Is(err, raftstore.ErrUnknownOutcome)}
	}
	if r.Place == nil {
		out.Orders, out.Applied = db.Order.All().Collect(), node.Status().Applied
	}
	return out
}
