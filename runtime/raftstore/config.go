package raftstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
)

// Config describes one node. It needs ID, Dir, and Address or Listener.
type Config struct {
	// ID names the node for good: Dir cannot be opened under another.
	ID string
	// Dir holds the log and the snapshot, and is created if need be. One process at a time can use it.
	Dir string
	// Address is the host:port at which the other nodes reach this one. Unless there is a Listener the
	// node listens there, and a port of 0 picks a free one. The default is the Listener's address.
	Address string

	// Bootstrap lists the members of a new cluster, this node among them. Give each of them the same list, at
	// every start. A node on an empty directory founds the cluster once a majority of them shows that it is new,
	// and otherwise catches up with it. This node's own entry may leave Address empty. A node without
	// Bootstrap waits for AddMember.
	Bootstrap []Member

	// Secret has the nodes encrypt their connections and prove to each other that they know it, with TLS 1.3.
	// Give all of them the same long, random one, such as crypto/rand.Text makes.
	//
	// An address that is not on loopback needs Secret, both Listener and Dial, or Insecure.
	Secret string
	// Insecure allows plain TCP on any address. Whoever can connect can then read and write the database.
	Insecure bool
	// Listener and Dial replace TCP: for your own TLS, or to listen on another address. Secret also applies
	// on top of them. The node closes the Listener, also when Open fails.
	Listener net.Listener
	Dial     func(ctx context.Context, address string) (net.Conn, error)

	// ElectionTimeout is how long the leader may be silent before another stands. A leader that cannot
	// reach a majority for half of it steps down. The default is 1 s, and the least 10 ms.
	ElectionTimeout time.Duration
	// Every one to two SnapshotIntervals (default 30 s) the node takes a snapshot, if its log has gained
	// SnapshotEntries (default 8,192) since the last. That many, and at least 2,048, are also kept for
	// followers that lag.
	SnapshotInterval time.Duration
	SnapshotEntries  int

	// Forward lets Propose and Barrier work on this node while another leads. They then wait through
	// an election, and give ErrNotLeader only if no leader has taken the call within 10 s.
	Forward bool
	// TolerateDrift makes a node whose tables differ from the others' log that, and go on. It also lets
	// a node apply an earlier release's command whose outcome no node can tell any more.
	TolerateDrift bool

	// Options says how a snapshot of older structs is read. It takes wt.AllowDrop, which here can also
	// name a whole table, and wt.RenamedTable.
	Options []wt.Option
	// Logger hears of elections, snapshots and failures. By default, warnings and errors go to slog.Default().
	Logger *slog.Logger

	tls        *tls.Config // from Secret
	founders   uint64      // a hash of Bootstrap, or 0
	firstEntry *raft.Log   // of a cluster that starts with Bootstrap, or nil

	keptEntries int        // lets tests keep fewer than minKeptEntries
	simulation  simulation // zero outside tests
}

// A simulation puts something else in place of a node's files and wire.
type simulation struct {
	dir       func() (*disk.Dir, error)
	wire      func(transport.Wire) transport.Wire // goes under the corrections
	transport func(transport.Wire) transport.Wire // goes over them
}

const minTimeout = 10 * time.Millisecond

// minKeptEntries spares a follower the snapshot when it lacks only the commands that were under way.
const minKeptEntries = 2 * maxPending

// complete checks the configuration, fills in the defaults, and starts to listen.
func (c *Config) complete() (err error) {
	c.ElectionTimeout = cmp.Or(c.ElectionTimeout, time.Second)
	c.SnapshotInterval = cmp.Or(c.SnapshotInterval, 30*time.Second)
	c.SnapshotEntries = cmp.Or(c.SnapshotEntries, 8192)
	c.Logger = cmp.Or(c.Logger, persist.DefaultLogger())
	switch {
	case c.ID == "":
		return errors.New("Config.ID is empty")
	case c.Dir == "":
		return errors.New("Config.Dir is empty")
	case c.ElectionTimeout < minTimeout:
		return fmt.Errorf("Config.ElectionTimeout is %v, and the least is %v", c.ElectionTimeout, minTimeout)
	case c.SnapshotInterval < minTimeout:
		return fmt.Errorf("Config.SnapshotInterval is %v, and the least is %v", c.SnapshotInterval, minTimeout)
	case c.SnapshotEntries < 0:
		return fmt.Errorf("Config.SnapshotEntries is %d, which is negative", c.SnapshotEntries)
	}
	if err := c.secure(); err != nil {
		return err
	}
	if err := c.listen(); err != nil {
		return fmt.Errorf("Config.Address: %w", err)
	}
	if err := c.completeBootstrap(); err != nil {
		return fmt.Errorf("Config.Bootstrap: %w", err)
	}
	return nil
}

func (c *Config) listen() error {
	if c.Listener != nil {
		c.Address = cmp.Or(c.Address, c.Listener.Addr().String())
		return checkAddress(c.Address)
	}
	host, port, err := splitAddress(c.Address)
	if err != nil {
		return err
	}
	if c.Listener, err = net.Listen("tcp", c.Address); err != nil {
		return err
	}
	if port == 0 {
		c.Address = net.JoinHostPort(host, strconv.Itoa(c.Listener.Addr().(*net.TCPAddr).Port))
	}
	return nil
}

func splitAddress(address string) (host string, port uint64, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err == nil {
		port, err = strconv.ParseUint(digits, 10, 16)
	}
	switch {
	case err != nil || strings.TrimSpace(host) != host:
		return "", 0, fmt.Errorf("%q is not a host:port", address)
	case host == "" || net.ParseIP(host).IsUnspecified():
		return "", 0, fmt.Errorf("%q names no host that other nodes could reach", address)
	}
	return host, port, nil
}

func checkAddress(address string) error {
	_, port, err := splitAddress(address)
	if err == nil && port == 0 {
		return fmt.Errorf("%q names no port that other nodes could reach", address)
	}
	return err
}

func (c *Config) completeBootstrap() error {
	if len(c.Bootstrap) == 0 {
		return nil
	}
	c.Bootstrap = slices.Clone(c.Bootstrap)
	self := slices.IndexFunc(c.Bootstrap, func(m Member) bool { return m.ID == c.ID })
	if self < 0 {
		return fmt.Errorf("it lacks this node, %q; a node that joins later has no Bootstrap", c.ID)
	}
	c.Bootstrap[self].Address = cmp.Or(c.Bootstrap[self].Address, c.Address)
	var members raft.Configuration
	for _, m := range slices.SortedFunc(slices.Values(c.Bootstrap), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) }) {
		if err := m.check(); err != nil {
			return err
		}
		members.Servers = append(members.Servers, m.server())
	}
	// Raft checks the list and makes its entry. Only protocol versions before 3 use the transport here.
	log := raft.NewInmemStore()
	if err := raft.BootstrapCluster(c.raft(nil), log, log, raft.NewDiscardSnapshotStore(), nil, members); err != nil {
		return err
	}
	c.founders, c.firstEntry = hashOf(members), new(raft.Log)
	return log.GetLog(1, c.firstEntry)
}

// checkOwnEntry is for a node on a new directory. Later on it may have moved.
func (c *Config) checkOwnEntry() error {
	for _, m := range c.Bootstrap {
		if m.ID == c.ID && m.Address != c.Address {
			return fmt.Errorf("Config.Bootstrap has this node at %s, but its address is %s", m.Address, c.Address)
		}
	}
	return nil
}

// schemaOptions returns what Options has set.
func (c *Config) schemaOptions() (set engine.Config, err error) {
	for _, option := range c.Options {
		if option != nil {
			option(&set)
		}
	}
	others := set
	others.AllowDrop, others.Renames = nil, nil
	if !reflect.ValueOf(others).IsZero() {
		err = fmt.Errorf("Config.Options: %w: a replica takes only wt.AllowDrop and wt.RenamedTable", errors.ErrUnsupported)
	}
	return set, err
}

// trailingEntries is how many entries a snapshot leaves in the log.
func (c *Config) trailingEntries() uint64 {
	return uint64(cmp.Or(c.keptEntries, max(c.SnapshotEntries, minKeptEntries)))
}

func (c *Config) raft(logger hclog.Logger) *raft.Config {
	settings := raft.DefaultConfig()
	settings.LocalID = raft.ServerID(c.ID)
	settings.Logger = logger
	settings.HeartbeatTimeout, settings.ElectionTimeout = c.ElectionTimeout, c.ElectionTimeout
	settings.LeaderLeaseTimeout = c.ElectionTimeout / 2
	settings.SnapshotInterval = c.SnapshotInterval
	settings.SnapshotThreshold = uint64(c.SnapshotEntries)
	settings.TrailingLogs = c.trailingEntries()
	settings.ShutdownOnRemove = false
	// Open restores it, since Raft would hide the reason for a failure.
	settings.NoSnapshotRestoreOnStart = true
	return settings
}
