package raftstore_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

var (
	schedules = flag.Uint64("schedules", 8, "how many schedules TestNemesis runs")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first schedule")
	without   = flag.String("without", "", `a correction that TestNemesis takes out, and should then fail for: "heartbeats", "handover", "outcomes" or "joining"`)
	raftLog   = flag.Bool("raftlog", false, "show the logs of simulated nodes")
)

// TestNemesis runs clients against a cluster while faults come and go, and then checks that the
// history is linearizable, that the replicas are equal, and that every leader takes writes.
//
// A seed fixes the faults. Raft's timers and the scheduler still vary from run to run.
func TestNemesis(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) { runSchedule(w, seed) })
		})
	}
}

var everyNode = []string{"a", "b", "c", "d", "e"}

type nemesis struct {
	*world
	random *rand.Rand
	victim string // gets most of the faults of one burst
	rules  []rule
	calls  sync.WaitGroup
	drift  drifters
}

// A rule delays or loses the messages that it matches. An empty from or to matches any node.
type rule struct {
	from, to string
	kinds    [messageKinds][2]bool // requests, replies
	delay    time.Duration         // the least; the most is twice that
	loss     float64
}

func runSchedule(w *world, seed uint64) {
	n := &nemesis{world: w, random: rand.New(rand.NewPCG(seed, 0))}
	w.fastPath, w.forward = *without == "heartbeats", n.chance(0.5)
	w.deadline = []time.Duration{3 * election, 10 * election}[n.random.IntN(2)]
	// An operator's faults come one kind to a schedule, and not beside changes of members. Together they could
	// take more than a majority survives.
	operate := n.changeMembers
	switch seed % 4 {
	case 1:
		operate = n.loseDirectory
	case 2:
		operate, w.apply = n.driftLeader, n.drift.apply
	case 3:
		operate, w.vouchers = n.upgrade, true
	}
	w.startAll().leader()
	clients := startClients(w.cluster, seed, election/2, 4*election)

	// Each schedule has only some kinds of fault, so that those come often enough to meet.
	var faults []func()
	for len(faults) < 2 {
		faults = slices.DeleteFunc([]func(){
			n.delayMessages, n.delayMessages, n.delayMessages, n.loseMessages, n.partitionOneWay, n.isolateLeader,
			n.slowDisk, n.failDisk, n.restart, n.transfer, n.transfer, n.callElections, n.callElections, n.snapshot,
		}, func(func()) bool { return n.chance(0.5) })
	}
	for range 30 {
		if n.chance(0.5) {
			n.calm()
		}
		running := n.others("")
		n.victim = running[n.random.IntN(len(running))]
		for range 1 + n.random.IntN(3) {
			faults[n.random.IntN(len(faults))]()
		}
		if n.chance(0.25) {
			operate()
		}
		time.Sleep(n.upTo(3 * election))
		n.restartStopped()
	}
	n.calm()
	n.calls.Wait()
	n.recover(clients)
	clients.check()
}

func (n *nemesis) chance(p float64) bool { return n.random.Float64() < p }
func (n *nemesis) upTo(most time.Duration) time.Duration {
	return time.Duration(n.random.Int64N(int64(most)))
}

func (n *nemesis) anyNode() string {
	if n.chance(0.6) {
		return n.victim
	}
	running := n.others("")
	return running[n.random.IntN(len(running))]
}

// presumedLeader returns the node that claims the lead in the highest term, or any.
func (n *nemesis) presumedLeader() replica {
	leader, _ := n.node(n.anyNode())
	var term uint64
	for _, r := range n.replicas() {
		if s := r.Status(); s.Leader.ID == s.Self.ID && s.Term > term {
			leader, term = r, s.Term
		}
	}
	return leader
}

func (n *nemesis) add(rules ...rule) {
	n.rules = append(n.rules, rules...)
	n.rules = n.rules[max(0, len(n.rules)-4):]
	active, random := slices.Clone(n.rules), rand.New(rand.NewPCG(n.random.Uint64(), 0))
	n.setWeather(func(m message) (delay time.Duration, lost bool) {
		side := 0
		if m.reply {
			side = 1
		}
		for _, r := range active {
			if (r.from == "" || r.from == m.from) && (r.to == "" || r.to == m.to) && r.kinds[m.kind][side] {
				delay = max(delay, time.Duration(float64(r.delay)*(1+random.Float64())))
				lost = lost || random.Float64() < r.loss
			}
		}
		return delay, lost
	})
}

// newRule matches each kind of message with a probability, on the way to a node, from it, or anywhere.
func (n *nemesis) newRule(p float64) (r rule) {
	for kind := range r.kinds {
		r.kinds[kind] = [2]bool{n.chance(p), n.chance(p)}
	}
	switch id := n.anyNode(); n.random.IntN(4) {
	case 0:
		r.from = id
	case 1, 2:
		r.to = id
	}
	return r
}

func (n *nemesis) delayMessages() {
	r := n.newRule(0.5)
	if n.chance(0.5) { // one kind overtakes all others
		r = n.newRule(1)
		r.kinds[[]messageKind{heartbeatMessage, appendMessage, voteMessage}[n.random.IntN(3)]] = [2]bool{}
	}
	r.delay = n.upTo([]time.Duration{election / 2, 2 * election}[n.random.IntN(2)])
	n.add(r)
}

func (n *nemesis) loseMessages() {
	r := n.newRule(0.5)
	r.loss = n.random.Float64()
	n.add(r)
}

func (n *nemesis) cut(from, to string) rule {
	r := n.newRule(1)
	r.from, r.to, r.loss = from, to, 1
	return r
}

func (n *nemesis) partitionOneWay() { n.add(n.cut(n.anyNode(), n.anyNode())) }

func (n *nemesis) isolateLeader() {
	id := n.presumedLeader().id()
	n.add(n.cut(id, ""), n.cut("", id))
}

func (n *nemesis) calm() {
	n.rules = nil
	n.add()
	for _, id := range everyNode {
		n.disk(id).slow(0)
	}
}

func (n *nemesis) slowDisk() { n.disk(n.anyNode()).slow(n.upTo(election)) }
func (n *nemesis) failDisk() { n.disk(n.anyNode()).failAfter(n.random.IntN(6), n.chance(0.5)) }

func (n *nemesis) restart() {
	id := n.anyNode()
	n.mend(id, n.stop(id))
	time.Sleep(n.upTo(2 * election))
	n.reopen(id)
}

// stop crashes a node. It returns the error of one that had stopped for another reason than its disk.
func (n *nemesis) stop(id string) error {
	err := n.crash(id)
	n.disk(id).cutPower(n.random.Float64())
	if errors.Is(err, wt.ErrFailed) && errors.Is(err, errDisk) {
		return nil
	}
	return err
}

func (n *nemesis) restartStopped() {
	if n.splitBrain() != "" {
		n.t.Fatal(n.splitBrain())
	}
	for _, id := range n.others("") {
		if r, _ := n.node(id); r.Err() != nil {
			n.mend(id, n.stop(id))
			n.reopen(id)
		}
	}
}

// meanwhile makes a call that may fail for any of the faults.
func (n *nemesis) meanwhile(call func(context.Context) error) {
	n.calls.Go(func() {
		ctx, cancel := context.WithTimeout(n.t.Context(), 10*election)
		defer cancel()
		_ = call(ctx)
	})
}

func handOver(ctx context.Context, r replica) error {
	if *without != "handover" {
		return r.TransferLeadership(ctx)
	}
	future := r.Raft().LeadershipTransfer()
	// Raft may never answer if the node stops, and the simulation cannot end while a goroutine waits.
	if v := reflect.ValueOf(future); v.Kind() == reflect.Pointer {
		giveUp := make(chan struct{})
		v.Elem().FieldByName("ShutdownCh").Set(reflect.ValueOf(giveUp))
		defer context.AfterFunc(ctx, func() { close(giveUp) })()
	}
	return future.Error()
}

func (n *nemesis) transfer() {
	leader, tries := n.presumedLeader(), 1+n.random.IntN(3)
	n.meanwhile(func(ctx context.Context) error {
		err := handOver(ctx, leader)
		for ; err != nil && tries > 1; tries-- {
			err = handOver(ctx, leader)
		}
		return err
	})
}

// callElections makes voters stand in quick succession, as clocks that jump would.
func (n *nemesis) callElections() {
	for range 2 + n.random.IntN(3) {
		if r, _ := n.node(n.anyNode()); slices.Contains(r.Members(), member(r.id())) {
			n.calls.Go(func() { n.stand(r.id()) })
		}
		time.Sleep(n.upTo(election / 4))
	}
}

func (n *nemesis) snapshot() {
	r, _ := n.node(n.anyNode())
	n.meanwhile(r.Snapshot)
}

func (n *nemesis) changeMembers() {
	leader, m := n.presumedLeader(), member(everyNode[n.random.IntN(len(everyNode))])
	if _, running := n.node(m.ID); !running {
		n.start(m.ID)
	}
	m.NonVoter = n.chance(0.2)
	if n.chance(0.3) {
		n.meanwhile(func(ctx context.Context) error { return leader.RemoveMember(ctx, m.ID) })
	} else {
		n.meanwhile(func(ctx context.Context) error { return leader.AddMember(ctx, m) })
	}
}

// recover needs the cluster to take writes once the faults have passed, under several leaders in turn.
// It leaves only the members running.
func (n *nemesis) recover(clients *workload) {
	for _, id := range everyNode {
		n.disk(id).mend()
	}
	time.Sleep(n.deadline)
	n.restartStopped()
	for range 4 {
		goal := clients.acknowledged.Load() + 5
		eventually(n.t, "writes after the faults have passed", func() bool {
			time.Sleep(election / 4)
			n.restartStopped()
			return clients.acknowledged.Load() >= goal
		})
		_ = handOver(bounded(n.t), n.presumedLeader()) // there may be no other voter
	}
	n.settleDrift()
	members := n.leader().Members()
	for _, id := range n.others("") {
		if !slices.ContainsFunc(members, func(m raftstore.Member) bool { return m.ID == id }) {
			must(n.t, n.stop(id))
		}
	}
}
