package raftstore_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/worktable/worktable/runtime/raftstore"
)

// bankModel has deposits as inputs, where an amount of 0 is a read, and balances as outputs.
var bankModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
		byAccount := map[string][]porcupine.Operation{}
		for _, op := range history {
			name := op.Input.(deposit).Account
			byAccount[name] = append(byAccount[name], op)
		}
		for _, part := range byAccount {
			parts = append(parts, part)
		}
		return parts
	},
	Init: func() any { return int32(0) },
	Step: func(state, input, output any) (bool, any) {
		balance := state.(int32) + input.(deposit).Amount
		return balance == output.(int32), balance
	},
}

// A workload is clients that read and write at random nodes, and note all that they see.
type workload struct {
	cluster      *cluster
	stop         func()
	clock        atomic.Int64
	acknowledged atomic.Int64

	mu    sync.Mutex
	calls []call
}

type call struct {
	deposit
	start, end int64
	got        Posting
	err        error
}

func startWorkload(c *cluster) *workload { return startClients(c, 1, 2*time.Millisecond, patience) }

func startClients(c *cluster, seed uint64, pause, timeout time.Duration) *workload {
	w := &workload{cluster: c}
	ctx, cancel := context.WithCancel(c.t.Context())
	var clients sync.WaitGroup
	for client := range 6 {
		random := rand.New(rand.NewPCG(seed, uint64(client)))
		clients.Go(func() {
			for ctx.Err() == nil {
				call, cancel := context.WithTimeout(ctx, timeout)
				w.step(call, random)
				cancel()
				time.Sleep(pause)
			}
		})
	}
	w.stop = func() { cancel(); clients.Wait() }
	c.t.Cleanup(w.stop)
	return w
}

func (w *workload) step(ctx context.Context, random *rand.Rand) {
	replicas := w.cluster.replicas()
	if len(replicas) == 0 {
		return
	}
	r := replicas[random.IntN(len(replicas))]
	c := call{start: w.clock.Add(1)}
	c.deposit = deposit{Account: fmt.Sprint(random.IntN(3)), Amount: random.Int32N(3), Token: int(c.start)}
	if w.cluster.vouchers && random.IntN(3) == 0 {
		c.Voucher = 1 + c.Token/16 // about every other one has been used
	}
	if c.Amount == 0 {
		c.err = r.Barrier(ctx)
		c.got.Balance = r.balance(c.Account)
	} else if c.got, c.err = r.Propose(ctx, c.deposit); c.err == nil {
		w.acknowledged.Add(1)
	}
	c.end = w.clock.Add(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, c)
}

// progress waits for enough writes that a node which misses them needs a snapshot.
func (w *workload) progress() {
	w.cluster.t.Helper()
	goal := w.acknowledged.Load() + 80
	eventually(w.cluster.t, "writes to be acknowledged", func() bool { return w.acknowledged.Load() >= goal })
}

// check holds each call's outcome against the final state, and the history against the model.
func (w *workload) check() {
	t := w.cluster.t
	t.Helper()
	w.stop()
	// A command from a node that has since been deposed is settled once every log has a later one.
	w.cluster.propose(deposit{Account: "last"})
	final := map[int][]Posting{}
	for _, posting := range w.cluster.converge().postings() {
		final[posting.Token] = append(final[posting.Token], posting)
	}
	var history []porcupine.Operation
	var reads, unknown int
	for _, c := range w.calls {
		postings := final[c.Token]
		switch {
		case len(postings) > 1:
			t.Fatalf("%+v was applied %d times", c, len(postings))
		case c.Amount == 0 && c.err == nil:
			reads++
		case c.err == nil:
			if len(postings) == 0 || postings[0] != c.got {
				t.Fatalf("%+v was acknowledged, but the database has %v", c, postings)
			}
		case len(postings) == 0:
			continue
		case errors.Is(c.err, raftstore.ErrUnknownOutcome):
			c.got, c.end = postings[0], w.clock.Add(1)
			unknown++
		default:
			t.Fatalf("%+v was refused, but applied", c)
		}
		history = append(history, porcupine.Operation{Input: c.deposit, Call: c.start, Output: c.got.Balance, Return: c.end})
	}
	t.Logf("%d writes acknowledged, %d applied after an unknown outcome, %d reads", w.acknowledged.Load(), unknown, reads)
	if result := porcupine.CheckOperationsTimeout(bankModel, history, patience); result != porcupine.Ok || reads == 0 {
		t.Fatalf("the history of %d calls, %d of them reads, is %v", len(history), reads, result)
	}
}

func TestKillingTheLeaderLosesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a", "b", "c").startAll()
	w := startWorkload(c)
	for range 3 {
		w.progress()
		victim := c.leader().id()
		c.kill(victim)
		w.progress()
		c.start(victim)
	}
	w.check()
}

func TestPartitionLosesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a", "b", "c").startAll()
	w := startWorkload(c)
	for range 3 {
		w.progress()
		c.partition(c.leader().id())
		w.progress()
		c.partition()
	}
	w.check()
}

func TestRestartOfEveryNodeLosesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a", "b", "c").startAll()
	w := startWorkload(c)
	for range 2 {
		w.progress()
		c.partition(c.leader().id())
		for _, m := range c.members {
			c.kill(m.ID)
		}
		c.partition()
		c.startAll()
	}
	w.progress()
	w.check()
}

func TestNewNodeCatchesUpFromSnapshot(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a", "b", "c")
	var sawFirst atomic.Bool
	c.apply = func(id string, tx *BankTx, d deposit) (Posting, error) {
		if id == "d" && d.Account == "first" {
			sawFirst.Store(true)
		}
		return applyDeposit(tx, d)
	}
	c.startAll().propose(deposit{Account: "first", Amount: 1})
	w := startWorkload(c)
	w.progress()
	reached := c.leader().Status().Applied
	for _, r := range c.replicas() {
		must(t, r.WaitApplied(bounded(t), reached))
		must(t, r.Snapshot(bounded(t)))
	}
	joined := c.start("d")
	c.add(member("d"))
	w.progress()
	c.kill(c.leader().id())
	w.progress()
	w.check()
	if sawFirst.Load() || joined.balance("first") == 0 {
		t.Fatal("the first deposit did not reach the new node in a snapshot")
	}
}
