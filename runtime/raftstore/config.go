package raftstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/internal/engine"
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

	// Bootstrap lists the members of a new cluster, this node among them. Give each of them the same
	// list. It is ignored once the node has been part of a cluster, so it can be passed at every start.
	// This node's own entry may leave Address empty. A node without it waits for AddMember.
	Bootstrap []Member

	// Listener and Dial replace plain TCP, which is neither encrypted nor authenticated: for TLS, or to
	// listen on another address. The node closes the Listener, also when Open fails.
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
	// TolerateDrift makes a node whose tables differ from the others' log that, and go on.
	TolerateDrift bool

	// Options says how a snapshot of older structs is read. It takes wt.AllowDrop, which here can also
	// name a whole table, and wt.RenamedTable.
	Options []wt.Option
	// Logger hears of elections, snapshots and failures. The default is silence.
	Logger *slog.Logger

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
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Dial == nil {
		c.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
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
	for _, m := range c.Bootstrap {
		if err := m.check(); err != nil {
			return err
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

func (c *Config) raft() *raft.Config {
	settings := raft.DefaultConfig()
	settings.LocalID = raft.ServerID(c.ID)
	settings.Logger = newRaftLogger(c.Logger)
	settings.HeartbeatTimeout, settings.ElectionTimeout = c.ElectionTimeout, c.ElectionTimeout
	settings.LeaderLeaseTimeout = c.ElectionTimeout / 2
	settings.SnapshotInterval = c.SnapshotInterval
	settings.SnapshotThreshold = uint64(c.SnapshotEntries)
	settings.TrailingLogs = uint64(cmp.Or(c.keptEntries, max(c.SnapshotEntries, minKeptEntries)))
	settings.ShutdownOnRemove = false
	// Open restores it, since Raft would hide the reason for a failure.
	settings.NoSnapshotRestoreOnStart = true
	return settings
}
