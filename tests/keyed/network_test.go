package keyed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	wt "github.com/worktable/worktable/runtime"
)

// randomAddress draws from few addresses, so that prefixes nest. Their bytes reach both ends of the order.
func randomAddress(random *rand.Rand) netip.Addr {
	bytes := make([]byte, []int{4, 16}[random.IntN(2)])
	for i := range bytes {
		if i < 2 || i == 7 || i == 8 || i == len(bytes)-1 {
			bytes[i] = []byte{0, 0x80, 0xff}[random.IntN(3)]
		}
	}
	addr, _ := netip.AddrFromSlice(bytes)
	return addr
}

// randomPrefix leaves the host bits set in a third of its results.
func randomPrefix(random *rand.Rand) netip.Prefix {
	addr := randomAddress(random)
	lengths := []int{0, 1, 8, 9, 16, 31, 32, 57, 64, 65, 127, 128}
	prefix := netip.PrefixFrom(addr, min(lengths[random.IntN(len(lengths))], addr.BitLen()))
	if random.IntN(3) > 0 {
		return prefix.Masked()
	}
	return prefix
}

func randomRoutes(random *rand.Rand) []Route {
	routes := []Route{{}}
	for metric := range uint8(120) {
		routes = append(routes, Route{Prefix: randomPrefix(random), Metric: metric % 3, Aliases: []netip.Prefix{randomPrefix(random), randomPrefix(random)}})
	}
	slices.SortFunc(routes, func(a, b Route) int { return cmp.Or(a.Prefix.Compare(b.Prefix), cmp.Compare(a.Metric, b.Metric)) })
	return slices.CompactFunc(routes, func(a, b Route) bool { return keyOf(a) == keyOf(b) })
}

func keyOf(r Route) any { return RouteKey{r.Prefix, r.Metric} }

// ranked returns the keys of the routes that have a rank, the highest first, and otherwise in their order.
func ranked(routes []Route, rank func(Route) int) (keys []any) {
	routes = slices.DeleteFunc(slices.Clone(routes), func(r Route) bool { return rank(r) < 0 })
	slices.SortStableFunc(routes, func(a, b Route) int { return rank(b) - rank(a) })
	for _, r := range routes {
		keys = append(keys, keyOf(r))
	}
	return keys
}

func matchLength(addr netip.Addr, prefixes ...netip.Prefix) int {
	longest := -1
	for _, p := range prefixes {
		if p.Contains(addr) {
			longest = max(longest, p.Bits())
		}
	}
	return longest
}

func rankIf(holds bool) int {
	if holds {
		return 0
	}
	return -1
}

func TestContainingAndWithinAgreeWithNetip(t *testing.T) {
	routes := randomRoutes(rand.New(rand.NewPCG(1, 1)))
	everywhere(t, func(tx *DBTx) error { return insert(tx.Route, routes...) }, func(t *testing.T, r readers) {
		random, want := rand.New(rand.NewPCG(2, 2)), expect(t, keyOf)
		want(r.Route.All(), ranked(routes, func(Route) int { return 0 })...)
		want(r.Route.ByPrefixMetric().Containing(netip.Addr{}))
		want(r.Route.ByPrefixMetric().Containing(netip.MustParseAddr("::%zone")))
		want(r.Route.ByPrefixMetric().Within(netip.Prefix{}))
		for range 40 {
			addr, outer := randomAddress(random), randomPrefix(random)
			holders := ranked(routes, func(r Route) int { return matchLength(addr, r.Prefix) })
			want(r.Route.ByPrefixMetric().Containing(addr), holders...)
			want(r.Route.ByMetricPrefix().Eq(1).Containing(addr),
				slices.DeleteFunc(slices.Clone(holders), func(key any) bool { return key.(RouteKey).Metric != 1 })...)
			want(r.Route.ByPrefixMetric().Within(outer),
				ranked(routes, func(r Route) int { return rankIf(outer.Overlaps(r.Prefix) && r.Prefix.Bits() >= outer.Bits()) })...)
			checkLongestFirst(t, r.Route.ByPrefix().Containing(addr), routes, func(r Route) int { return matchLength(addr, r.Prefix) })
			checkLongestFirst(t, r.Route.ByAliases().Containing(addr), routes, func(r Route) int { return matchLength(addr, r.Aliases...) })
		}
	})
}

// checkLongestFirst reads a query in pages, and leaves the order of equal lengths open.
func checkLongestFirst(t *testing.T, q wt.Query[Route], routes []Route, length func(Route) int) {
	t.Helper()
	var got []Route
	for token := ""; ; {
		page, next, err := q.Page(token, 3)
		must(t, err)
		got, token = append(got, page...), next
		if token == "" {
			break
		}
	}
	want := ranked(routes, length)
	if len(got) != len(want) || !slices.IsSortedFunc(got, func(a, b Route) int { return length(b) - length(a) }) ||
		slices.ContainsFunc(want, func(key any) bool { return !slices.ContainsFunc(got, func(r Route) bool { return keyOf(r) == key }) }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWatchOfAnAddressSeesOnlyItsRoutes(t *testing.T) {
	db := NewDB()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var seen []string
	for change, err := range db.Route.ByPrefixMetric().Containing(netip.MustParseAddr("10.1.2.3")).Watch(ctx) {
		if errors.Is(err, context.Canceled) {
			break
		}
		must(t, err)
		if change.Kind != wt.Synced {
			seen = append(seen, change.New.Prefix.String())
			if change.New.Prefix.Bits() == 0 {
				cancel()
			}
			continue
		}
		for _, prefix := range []string{"10.1.3.0/24", "10.1.0.0/16", "9.0.0.0/8", "::/0", "0.0.0.0/0"} {
			must(t, insert(db.Route, Route{Prefix: netip.MustParsePrefix(prefix)}))
		}
	}
	if !slices.Equal(seen, []string{"10.1.0.0/16", "0.0.0.0/0"}) {
		t.Errorf("the watcher saw %v", seen)
	}
}

func TestALoadedIndexKnowsEveryLength(t *testing.T) {
	last := Route{Prefix: netip.MustParsePrefix("200.0.0.0/9")}
	routes := []Route{last}
	for i := range 600 {
		routes = append(routes, Route{Prefix: netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(i >> 8), byte(i)}), 24)})
	}
	everywhere(t, func(tx *DBTx) error { return insert(tx.Route, routes...) }, func(t *testing.T, r readers) {
		expect(t, keyOf)(r.Route.ByPrefixMetric().Containing(netip.MustParseAddr("200.1.2.3")), keyOf(last))
	})
}

func TestContainingAfterInMatchesUnderEachValue(t *testing.T) {
	db := NewDB()
	route := func(metric uint8, prefix string) Route {
		return Route{Metric: metric, Prefix: netip.MustParsePrefix(prefix)}
	}
	must(t, insert(db.Route, route(1, "10.0.0.0/8"), route(1, "10.1.0.0/16"), route(2, "0.0.0.0/0"), route(2, "11.0.0.0/8"), route(3, "10.0.0.0/8")))
	gives := expect(t, func(r Route) any { return fmt.Sprint(r.Metric, ":", r.Prefix) })
	address := netip.MustParseAddr("10.1.2.3")
	gives(db.Route.ByMetricPrefix().In(1).Containing(address), "1:10.1.0.0/16", "1:10.0.0.0/8")
	gives(db.Route.ByMetricPrefix().In(1, 2).Containing(address), "1:10.1.0.0/16", "1:10.0.0.0/8", "2:0.0.0.0/0")
	if n := db.Route.ByMetricPrefix().Eq(1).Containing(address).After(route(0, "10.0.0.0/8")).Count(); n != 2 {
		t.Errorf("%d routes follow one of a lower metric, want 2", n)
	}
}

func TestContainingKeepsToEarlierSteps(t *testing.T) {
	routes := randomRoutes(rand.New(rand.NewPCG(1, 1)))
	everywhere(t, func(tx *DBTx) error { return insert(tx.Route, routes...) }, func(t *testing.T, r readers) {
		random, want := rand.New(rand.NewPCG(3, 3)), expect(t, keyOf)
		for range 40 {
			addr, least, last := randomAddress(random), randomPrefix(random), routes[random.IntN(len(routes))]
			length := func(r Route) int {
				if r.Prefix.Compare(least) < 0 {
					return -1
				}
				return matchLength(addr, r.Prefix)
			}
			want(r.Route.ByPrefixMetric().Ge(least).Containing(addr), ranked(routes, length)...)
			checkLongestFirst(t, r.Route.ByPrefix().Ge(least).Containing(addr), routes, length)

			var holders []any
			for _, metric := range []uint8{0, 2} {
				holders = append(holders, slices.DeleteFunc(ranked(routes, length), func(key any) bool { return key.(RouteKey).Metric != metric })...)
			}
			q := r.Route.ByMetricPrefix().In(2, 0).Ge(least).Containing(addr)
			want(q, holders...)
			want(q.And(r.Route.All()), holders...)
			// A row that is outside has one place, however the query is run.
			for _, rest := range []wt.Query[Route]{q.After(last), q.Desc().After(last)} {
				if walked, sorted := fmt.Sprint(rest.Collect()), fmt.Sprint(rest.And(q).Collect()); walked != sorted {
					t.Errorf("after %v, a walk gives %s and And gives %s", last, walked, sorted)
				}
			}
		}
	})
}
