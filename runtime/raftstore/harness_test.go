package raftstore_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/worktable/worktable/runtime/raftstore"
)

// patience bounds every wait. No test that passes comes near it.
const patience = 60 * time.Second

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want %v with %q", err, kind, text)
	}
}

func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !reached(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

var silent = slog.New(slog.DiscardHandler)

// crashed returns a copy of an idle node's directory, as a kill would leave it.
func crashed(t *testing.T, dir string) string {
	t.Helper()
	left := t.TempDir()
	must(t, os.CopyFS(left, os.DirFS(dir)))
	return left
}

// soloConfig is for a cluster of one, which cannot lose the lead.
func soloConfig(dir string) raftstore.Config {
	return raftstore.Config{
		ID: "a", Dir: dir, Address: "127.0.0.1:0", Bootstrap: []raftstore.Member{{ID: "a"}},
		ElectionTimeout: 20 * time.Millisecond, Logger: silent,
	}
}

// leading waits until a node that was just opened leads, and has replayed its log.
func leading[C, R any](t *testing.T, node *raftstore.Node[C, R], err error) *raftstore.Node[C, R] {
	t.Helper()
	must(t, err)
	t.Cleanup(func() { _ = node.Close() })
	_, err = node.WaitLeader(bounded(t))
	must(t, errors.Join(err, node.Barrier(bounded(t))))
	return node
}

func openSolo(t *testing.T, dir string) replica {
	t.Helper()
	db := NewBank()
	node, err := raftstore.Open(db, applyDeposit, soloConfig(dir))
	return replica{Node: leading(t, node, err), db: db}
}

// A replica runs one of two releases.
type replica struct {
	*raftstore.Node[deposit, Posting]
	db   *Bank
	next *NextBank // in place of db
}

func (r replica) accounts() accountTable {
	if r.next != nil {
		return r.next.Account
	}
	return r.db.Account
}

func (r replica) postings() []Posting {
	if r.next != nil {
		return r.next.Posting.All().Collect()
	}
	return r.db.Posting.All().Collect()
}

func (r replica) verify(ctx context.Context) error {
	if r.next != nil {
		return r.next.Verify(ctx)
	}
	return r.db.Verify(ctx)
}

func (r replica) id() string { return r.Status().Self.ID }

func (r replica) mustPropose(t *testing.T, d deposit) Posting {
	t.Helper()
	posting, err := r.Propose(bounded(t), d)
	must(t, err)
	return posting
}

func (r replica) balance(name string) int32 {
	account, _ := r.accounts().Get(name)
	return account.Balance
}

func (r replica) contents() string {
	return fmt.Sprint(r.accounts().All().Collect(), r.postings())
}

// A cluster is nodes on loopback. Their addresses are names that only its dialer knows, so a node
// keeps its address over a restart, and any link can be cut.
type cluster struct {
	t       *testing.T
	dir     string
	members []raftstore.Member
	timeout time.Duration
	kept    int // entries that a snapshot leaves in the log; 0 for the default
	forward bool
	connect func(*raftstore.Config)
	apply   func(id string, tx *BankTx, d deposit) (Posting, error)

	upgraded map[string]bool // the nodes that start as NextBank
	vouchers bool            // clients use them

	mu      sync.Mutex
	running map[string]replica
	sockets map[string]string // by address
	apart   []string          // the addresses on the small side of a partition
}

func member(id string) raftstore.Member { return raftstore.Member{ID: id, Address: id + ":1"} }

func newCluster(t *testing.T, ids ...string) *cluster {
	c := &cluster{t: t, dir: t.TempDir(), running: map[string]replica{}, sockets: map[string]string{}, upgraded: map[string]bool{}}
	c.timeout, c.kept, c.connect = 300*time.Millisecond, 32, c.connectOnLoopback
	c.apply = func(_ string, tx *BankTx, d deposit) (Posting, error) { return applyDeposit(tx, d) }
	for _, id := range ids {
		c.members = append(c.members, member(id))
	}
	t.Cleanup(func() {
		for _, r := range c.replicas() {
			must(t, r.Close())
		}
	})
	return c
}

func (c *cluster) startAll() *cluster {
	for _, m := range c.members {
		c.start(m.ID)
	}
	return c
}

func (c *cluster) config(id string) raftstore.Config {
	self := member(id)
	config := raftstore.Config{
		ID: id, Dir: filepath.Join(c.dir, id), Address: self.Address, Forward: c.forward,
		ElectionTimeout: c.timeout, SnapshotInterval: 200 * time.Millisecond, SnapshotEntries: 32, Logger: silent,
	}
	config.KeepEntries(c.kept)
	if slices.Contains(c.members, self) {
		config.Bootstrap = c.members
	}
	c.connect(&config)
	return config
}

func (c *cluster) connectOnLoopback(config *raftstore.Config) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(c.t, err)
	from := config.Address
	config.Listener = listener
	config.Dial = func(ctx context.Context, to string) (net.Conn, error) { return c.dial(ctx, from, to) }
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sockets[from] = listener.Addr().String()
}

func (c *cluster) start(id string) replica {
	c.t.Helper()
	r, err := c.open(id)
	must(c.t, err)
	return r
}

func (c *cluster) open(id string) (r replica, err error) {
	if c.upgraded[id] {
		r.next = NewNextBank()
		r.Node, err = raftstore.Open(r.next, applyNextDeposit, c.config(id))
	} else {
		r.db = NewBank()
		r.Node, err = raftstore.Open(r.db, func(tx *BankTx, d deposit) (Posting, error) { return c.apply(id, tx, d) }, c.config(id))
	}
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running[id] = r
	}
	return r, err
}

// kill silences a node before closing it, so that it can finish nothing.
func (c *cluster) kill(id string) { must(c.t, c.remove(id).Close()) }

func (c *cluster) remove(id string) replica {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.running[id]
	delete(c.running, id)
	delete(c.sockets, member(id).Address)
	return r
}

// partition cuts the given nodes off from the rest, and mends every other link.
func (c *cluster) partition(ids ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.apart = nil
	for _, id := range ids {
		c.apart = append(c.apart, member(id).Address)
	}
}

func (c *cluster) route(from, to string) (socket string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sockets[from] == "" || c.sockets[to] == "" || slices.Contains(c.apart, from) != slices.Contains(c.apart, to) {
		return "", fmt.Errorf("no route from %s to %s", from, to)
	}
	return c.sockets[to], nil
}

func (c *cluster) dial(ctx context.Context, from, to string) (net.Conn, error) {
	socket, err := c.route(from, to)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", socket)
	if err != nil {
		return nil, err
	}
	return link{conn, c, from, to}, nil
}

// A link loses requests, and answers to requests that got through, while it has no route.
type link struct {
	net.Conn
	cluster  *cluster
	from, to string
}

func (l link) Write(p []byte) (int, error) {
	if _, err := l.cluster.route(l.from, l.to); err != nil {
		return 0, err
	}
	return l.Conn.Write(p)
}

func (l link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if _, err := l.cluster.route(l.from, l.to); err != nil {
		return 0, err
	}
	return n, err
}

func (c *cluster) node(id string) (r replica, running bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, running = c.running[id]
	return r, running
}

func (c *cluster) replicas() []replica {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.running))
}

// onLeader calls each node in turn until one has not refused for want of the lead.
func (c *cluster) onLeader(call func(context.Context, replica) error) (leader replica, err error) {
	c.t.Helper()
	ctx := bounded(c.t)
	eventually(c.t, "a leader", func() bool {
		for _, leader = range c.replicas() {
			if err = call(ctx, leader); !errors.Is(err, raftstore.ErrNotLeader) {
				return true
			}
		}
		return false
	})
	return leader, err
}

func (c *cluster) leader() replica {
	c.t.Helper()
	leader, err := c.onLeader(func(ctx context.Context, r replica) error { return r.Barrier(ctx) })
	must(c.t, err)
	return leader
}

// insist repeats a call whose outcome is unknown, which on a busy machine any call's can be.
func (c *cluster) insist(call func(context.Context, replica) error) error {
	c.t.Helper()
	_, err := c.onLeader(func(ctx context.Context, r replica) error {
		err := call(ctx, r)
		if errors.Is(err, raftstore.ErrUnknownOutcome) {
			return raftstore.ErrNotLeader
		}
		return err
	})
	return err
}

func (c *cluster) propose(d deposit) (posting Posting) {
	c.t.Helper()
	must(c.t, c.insist(func(ctx context.Context, r replica) (err error) {
		posting, err = r.Propose(ctx, d)
		return err
	}))
	return posting
}

func (c *cluster) add(m raftstore.Member) {
	c.t.Helper()
	must(c.t, c.insist(func(ctx context.Context, r replica) error { return r.AddMember(ctx, m) }))
}

// converge waits until every node has all commands, checks that they are equal, and returns one.
func (c *cluster) converge() replica {
	c.t.Helper()
	leader := c.leader()
	for _, r := range c.replicas() {
		must(c.t, r.WaitApplied(bounded(c.t), leader.Status().Applied))
		must(c.t, r.verify(c.t.Context()))
		if got, want := r.contents(), leader.contents(); got != want {
			c.t.Fatalf("%s holds\n%s\nand %s holds\n%s", r.id(), got, leader.id(), want)
		}
	}
	return leader
}
