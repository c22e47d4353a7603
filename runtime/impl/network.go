package impl

import (
	"net/netip"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/keyplan"
	wt "github.com/worktable/worktable/runtime"
)

// Network is a Field of network prefixes.
type Network[R, K, N any] struct{ Field[R, K, N] }

// Containing keeps the rows whose prefix holds the address, as netip.Prefix.Contains does, and gives the
// longest prefix first. So First is the longest-prefix match.
//
//go:noinline
func (n Network[R, K, N]) Containing(address netip.Addr) wt.Query[R] {
	return Query[R]{containing(n.queryCore, address)}
}

func containing(q queryCore, address netip.Addr) queryCore {
	return derived(q, func(step *engine.Step) {
		bounds := step.Bounds()
		step.Among(new(step.Index().Supernets(&bounds, keyplan.AddrArg(address))))
	})
}

// Within keeps the rows whose prefix lies inside this one, or is this one.
//
//go:noinline
func (n Network[R, K, N]) Within(prefix netip.Prefix) Range[R, K] {
	n.queryCore = narrowed(n.queryCore, keyplan.Within, keyplan.PrefixArg(prefix))
	return n.Range
}
