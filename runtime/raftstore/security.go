package raftstore

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/worktable/worktable/runtime/raftstore/internal/network"
)

// goodSecret is the least length of a Secret that draws no warning.
const goodSecret = 16

// secure sets up TLS, or else sees to it that plain TCP stays on loopback. It fills in Dial.
func (c *Config) secure() (err error) {
	ownDial := c.Dial != nil
	if !ownDial {
		c.Dial = dialTCP
	}
	if c.Secret != "" {
		if len(c.Secret) < goodSecret {
			c.Logger.Warn("raftstore: Config.Secret is short enough to be guessed; crypto/rand.Text makes a good one")
		}
		if c.tls, err = network.TLSFrom(c.Secret); err != nil {
			return fmt.Errorf("Config.Secret: %w", err)
		}
		return nil
	}
	if c.Insecure || ownDial && c.Listener != nil {
		return nil
	}
	addresses := []string{c.Address}
	if c.Listener != nil {
		addresses = append(addresses, c.Listener.Addr().String())
	}
	if !ownDial {
		c.Dial = dialLoopback
		for _, m := range c.Bootstrap {
			addresses = append(addresses, m.Address)
		}
	}
	for _, address := range addresses {
		if err := checkLoopback(address); err != nil {
			return err
		}
	}
	return nil
}

// checkLoopback leaves it to others to refuse what is no address of a host.
func checkLoopback(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err == nil && host != "" && host == strings.TrimSpace(host) && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("%s is not on loopback, so anyone on its network could read and write the database: "+
			"set the same Config.Secret on every node, give your own Listener and Dial, or set Config.Insecure", address)
	}
	return nil
}

func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func dialLoopback(ctx context.Context, address string) (net.Conn, error) {
	if err := checkLoopback(address); err != nil {
		return nil, err
	}
	return dialTCP(ctx, address)
}
