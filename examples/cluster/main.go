// Cluster runs a replicated database in three processes on loopback. It places orders, kills the
// leader, places more, restarts that node, and checks that all three have every order.
//
// orders.go is the table and the command, node.go one node, and client.go the way to the leader.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"time"

	"github.com/worktable/worktable/runtime/raftstore"
)

func main() {
	log.SetFlags(0)
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 0:
		err = run(os.Stdout)
	case len(args) == 4 && args[0] == "node":
		err = serve(args[1], args[2], args[3])
	default:
		err = errors.New("cluster takes no arguments")
	}
	if err != nil {
		log.Fatal(err)
	}
}

type demo struct {
	client
	out     io.Writer
	dir     string
	members []raftstore.Member
	placed  []Order // as acknowledged
}

func run(out io.Writer) (err error) {
	d := demo{out: out}
	if d.dir, err = os.MkdirTemp("", "worktable-cluster"); err != nil {
		return err
	}
	defer func() {
		for _, node := range d.nodes {
			err = errors.Join(err, node.stop())
		}
		err = errors.Join(err, os.RemoveAll(d.dir))
	}()
	for _, step := range []func() error{d.start, d.placeSome, d.loseLeader, d.compare} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) start() (err error) {
	for _, id := range []string{"a", "b", "c"} {
		node := &process{Member: raftstore.Member{ID: id, Address: "127.0.0.1:0"}}
		d.nodes = append(d.nodes, node)
		if err := node.start(d.dir); err != nil {
			return err
		}
		d.members = append(d.members, node.Member)
		fmt.Fprintf(d.out, "node %s is process %d at %s\n", id, node.command.Process.Pid, node.Address)
	}
	for _, node := range d.nodes {
		err = errors.Join(err, node.introduce(d.members))
	}
	return err
}

func (d *demo) placeOne() error {
	command := Place{Ref: fmt.Sprint("order-", len(d.placed)), Quantity: len(d.placed)%7 + 1}
	answer, err := d.ask(request{Place: &command})
	if err == nil {
		d.placed = append(d.placed, Order{ID: answer.ID, Ref: command.Ref, Quantity: command.Quantity})
	}
	return err
}

// placeSome brings the number of orders to the next fifty.
func (d *demo) placeSome() error {
	for goal := len(d.placed)/50*50 + 50; len(d.placed) < goal; {
		if err := d.placeOne(); err != nil {
			return err
		}
	}
	fmt.Fprintf(d.out, "%d orders are placed; %s leads\n", len(d.placed), d.nodes[d.leader].ID)
	return nil
}

func (d *demo) loseLeader() error {
	victim, killed := d.nodes[d.leader], time.Now()
	if err := errors.Join(victim.kill(), d.placeOne()); err != nil {
		return err
	}
	fmt.Fprintf(d.out, "killed %s; the next order took %v\n", victim.ID, time.Since(killed).Round(time.Millisecond))
	if err := d.placeSome(); err != nil {
		return err
	}
	if err := victim.start(d.dir); err != nil {
		return err
	}
	fmt.Fprintf(d.out, "restarted %s\n", victim.ID)
	return victim.introduce(d.members)
}

func (d *demo) compare() error {
	latest, err := d.ask(request{})
	if err != nil {
		return err
	}
	for _, node := range d.nodes {
		local, err := node.ask(request{After: latest.Applied})
		if err != nil {
			return err
		}
		if !slices.Equal(local.Orders, d.placed) {
			return fmt.Errorf("node %s has %v, but the orders placed are %v", node.ID, local.Orders, d.placed)
		}
		fmt.Fprintf(d.out, "node %s has all %d orders, with the same IDs\n", node.ID, len(local.Orders))
	}
	return nil
}
