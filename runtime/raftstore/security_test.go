package raftstore_test

import (
	"bytes"
	"context"
	"net"
	"sync"
	"testing"

	"github.com/worktable/worktable/runtime/raftstore"
)

// A recording is all that the nodes have sent over the connections that they dialed.
type recording struct {
	mu   sync.Mutex
	sent []byte
}

type recordedConn struct {
	net.Conn
	recording *recording
}

func (c recordedConn) Write(p []byte) (int, error) {
	c.recording.mu.Lock()
	c.recording.sent = append(c.recording.sent, p...)
	c.recording.mu.Unlock()
	return c.Conn.Write(p)
}

func TestSecretEncryptsAndKeepsOutOtherNodes(t *testing.T) {
	t.Parallel()
	const shared, memo = "the secret of this test's cluster", "for the cluster's eyes only"
	for _, secret := range []string{shared, ""} {
		c := newCluster(t, "a")
		secrets := map[string]string{"a": secret, "b": secret, "other": "another cluster's secret"}
		var wire recording
		c.forward, c.connect = true, func(config *raftstore.Config) {
			c.connectOnLoopback(config)
			dial := config.Dial
			config.Secret, config.Dial = secrets[config.ID], func(ctx context.Context, address string) (net.Conn, error) {
				conn, err := dial(ctx, address)
				return recordedConn{conn, &wire}, err
			}
		}
		leader, follower := c.start("a"), c.start("b")
		c.add(raftstore.Member{ID: "b", Address: member("b").Address, NonVoter: true})
		follower.mustPropose(t, deposit{Account: "x", Memo: memo})
		wire.mu.Lock()
		readable := bytes.Contains(wire.sent, []byte(memo))
		wire.mu.Unlock()
		if readable != (secret == "") {
			t.Errorf("with the secret %q, whether the command is readable is %v", secret, readable)
		}
		c.start("other")
		c.start("none")
		if secret == "" {
			wantError(t, leader.AddMember(bounded(t), member("other")), nil, "cannot be reached")
			continue
		}
		wantError(t, leader.AddMember(bounded(t), member("other")), nil, "another Config.Secret")
		wantError(t, leader.AddMember(bounded(t), member("none")), nil, "cannot be reached")
	}
}

// The addresses here are refused before anything listens on them or dials them.
func TestPlainTCPStaysOnLoopback(t *testing.T) {
	const elsewhere = "node.invalid:7001"
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		return listener
	}
	for _, change := range []func(*raftstore.Config){
		func(c *raftstore.Config) { c.Address = elsewhere },
		func(c *raftstore.Config) { c.Address, c.Listener = elsewhere, listen() },
	} {
		config := soloConfig(t.TempDir())
		change(&config)
		_, err := raftstore.Open(NewBank(), applyDeposit, config)
		wantError(t, err, nil, "Config.Secret")
	}
	// A cluster of one dials nobody, so its address is only a name.
	for _, allow := range []func(*raftstore.Config){
		func(c *raftstore.Config) { c.Insecure = true },
		func(c *raftstore.Config) { c.Secret = "the secret of this test's cluster" },
		func(c *raftstore.Config) {
			c.Dial = func(context.Context, string) (net.Conn, error) { return nil, net.ErrClosed }
		},
	} {
		config := soloConfig(t.TempDir())
		config.Address, config.Listener = elsewhere, listen()
		allow(&config)
		node, err := raftstore.Open(NewBank(), applyDeposit, config)
		must(t, err)
		must(t, node.Close())
	}
}
