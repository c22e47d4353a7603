package main

import (
	"math/rand/v2"
	"net/netip"
)

// The lengths of the routes, each as often as it stands here. They roughly follow the Internet's table,
// in which most routes are a /24 or a /48.
var (
	lengths4 = weighted(map[int]int{24: 6000, 23: 1000, 22: 1200, 21: 550, 20: 480, 19: 280, 18: 150, 17: 90, 16: 140, 15: 20, 14: 10, 13: 5, 12: 2})
	lengths6 = weighted(map[int]int{48: 50, 47: 3, 46: 3, 44: 10, 40: 10, 36: 4, 32: 12, 29: 3})
)

func weighted(weights map[int]int) (lengths []int) {
	for bits := range 129 {
		for range weights[bits] {
			lengths = append(lengths, bits)
		}
	}
	return lengths
}

var (
	allIPv4    = netip.MustParsePrefix("0.0.0.0/0")
	globalIPv6 = netip.MustParsePrefix("2000::/4")
)

// inside returns a random address of a prefix.
func inside(random *rand.Rand, p netip.Prefix) netip.Addr {
	bytes := p.Addr().AsSlice()
	for bit := p.Bits(); bit < 8*len(bytes); bit++ {
		bytes[bit/8] |= byte(random.UintN(2)) << (7 - bit%8)
	}
	addr, _ := netip.AddrFromSlice(bytes) // it has the length of an address
	return addr
}

// makeRoutes returns distinct routes, a fifth of them IPv6. About half lie in or near an earlier one.
func makeRoutes(random *rand.Rand, n int) []Route {
	routes, seen := make([]Route, 0, n), map[netip.Prefix]bool{}
	for len(routes) < n {
		area := allIPv4
		if len(routes) > 0 && random.UintN(2) == 0 {
			near := routes[random.IntN(len(routes))].Prefix
			area = netip.PrefixFrom(near.Addr(), near.Bits()-4).Masked()
		} else if random.UintN(5) == 0 {
			area = globalIPv6
		}
		lengths := lengths4
		if area.Addr().Is6() {
			lengths = lengths6
		}
		prefix := netip.PrefixFrom(inside(random, area), lengths[random.IntN(len(lengths))]).Masked()
		if !seen[prefix] {
			seen[prefix] = true
			routes = append(routes, Route{uint64(len(routes) + 1), prefix, inside(random, allIPv4), random.Uint32N(100)})
		}
	}
	return routes
}

// A workload is addresses to look up.
type workload struct {
	name      string
	addresses []netip.Addr
	routed    bool // every address has a route
}

func makeWorkloads(random *rand.Rand, routes []Route, n int) []workload {
	routed, anywhere := workload{name: "inside a random route", routed: true}, workload{name: "any IPv4 address"}
	for range n {
		routed.addresses = append(routed.addresses, inside(random, routes[random.IntN(len(routes))].Prefix))
		anywhere.addresses = append(anywhere.addresses, inside(random, allIPv4))
	}
	return []workload{routed, anywhere}
}
