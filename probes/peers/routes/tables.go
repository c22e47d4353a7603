package main

import "net/netip"

//go:generate go tool worktablegen

// Route is the row of both libraries. statedb's prefix index cannot be a primary key, so it has an ID.
type Route struct {
	ID      uint64       `wt:"pk"`
	Prefix  netip.Prefix `wt:"unique"`
	Gateway netip.Addr
	Metric  uint32
}
