// Command routes times longest-prefix match beside statedb's prefix index, and checks that the two agree.
package main

import (
	"flag"
	"fmt"
	"io"
	"iter"
	"log"
	"math/rand/v2"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/cilium/statedb"
	"github.com/cilium/statedb/index"
)

// A matcher returns the ID of the longest route that holds an address, or 0.
type matcher func(netip.Addr) uint64

func main() {
	routes := flag.Int("routes", 1_000_000, "routes in the table")
	lookups := flag.Int("lookups", 200_000, "addresses in a trial")
	trials := flag.Int("trials", 7, "trials, of which the median is shown")
	flag.Parse()
	if *routes < 1 || *routes > 5_000_000 || *lookups < 1 || *trials < 1 {
		log.Fatal("every flag must be at least 1, and -routes at most 5000000")
	}
	if err := run(os.Stdout, *routes, *lookups, *trials); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, size, lookups, trials int) error {
	random := rand.New(rand.NewPCG(1, 2))
	routes := makeRoutes(random, size)
	ours, err := loadWorkTable(routes)
	if err != nil {
		return err
	}
	theirs, err := loadStateDB(routes)
	if err != nil {
		return err
	}
	report := fmt.Sprintf("Longest-prefix match on %d routes, in ns a look-up (median of %d)\n\n", size, trials) +
		"| Addresses | Matched | WorkTable | statedb | Our time over theirs |\n|---|---|---|---|---|\n"
	for _, w := range makeWorkloads(random, routes, lookups) {
		matched, sum := 0, uint64(0)
		for _, addr := range w.addresses {
			if got, want := ours(addr), theirs(addr); got != want {
				return fmt.Errorf("%v matches route %d, and in statedb route %d", addr, got, want)
			} else if got != 0 {
				matched, sum = matched+1, sum+got
			}
		}
		if w.routed && matched != lookups {
			return fmt.Errorf("%s: only %d of %d addresses match", w.name, matched, lookups)
		}
		runtime.GC()
		var ourTimes, theirTimes []float64
		for range trials {
			ourTime, ourSum := trial(ours, w)
			theirTime, theirSum := trial(theirs, w)
			if ourSum != sum || theirSum != sum {
				return fmt.Errorf("%s: the timed look-ups found other routes", w.name)
			}
			ourTimes, theirTimes = append(ourTimes, ourTime), append(theirTimes, theirTime)
		}
		a, b := median(ourTimes), median(theirTimes)
		report += fmt.Sprintf("| %s | %d%% | %.0f | %.0f | %.2fx |\n", w.name, 100*matched/lookups, a, b, a/b)
	}
	_, err = io.WriteString(out, report)
	return err
}

// trial returns the time of a look-up, and the sum of the IDs that it found.
func trial(match matcher, w workload) (nanoseconds float64, sum uint64) {
	start := time.Now()
	for _, addr := range w.addresses {
		sum += match(addr)
	}
	return float64(time.Since(start)) / float64(len(w.addresses)), sum
}

func median(times []float64) float64 {
	slices.Sort(times)
	return times[len(times)/2]
}

func loadWorkTable(routes []Route) (matcher, error) {
	db := NewDB()
	_, err := db.Route.InsertMany(routes)
	return func(addr netip.Addr) uint64 {
		route, _ := db.Route.ByPrefix().Containing(addr).First()
		return route.ID
	}, err
}

// loadStateDB keeps pointers to rows, as statedb advises. Each look-up reads the latest state, as ours does.
func loadStateDB(routes []Route) (matcher, error) {
	byID := statedb.Index[*Route, uint64]{
		Name: "id", Unique: true, FromKey: index.Uint64,
		FromObject: func(r *Route) index.KeySet { return index.NewKeySet(index.Uint64(r.ID)) },
	}
	byPrefix := statedb.NetIPPrefixIndex[*Route]{
		Name: "prefix", Unique: true,
		FromObject: func(r *Route) iter.Seq[netip.Prefix] { return statedb.Just(r.Prefix) },
	}
	db := statedb.New()
	table, err := statedb.NewTableAny(db, "routes", func() []string { return nil }, func(*Route) []string { return nil }, byID, byPrefix)
	if err != nil {
		return nil, err
	}
	txn := db.WriteTxn(table)
	for i := range routes {
		if _, _, err := table.Insert(txn, &routes[i]); err != nil {
			txn.Abort()
			return nil, err
		}
	}
	txn.Commit()
	return func(addr netip.Addr) uint64 {
		if route, _, ok := table.Get(db.ReadTxn(), byPrefix.Query(addr)); ok {
			return route.ID
		}
		return 0
	}, nil
}
