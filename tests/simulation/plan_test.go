package simulation

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/tests/simulation/declare"
)

// A plan is all that a seed decides before a run. Each step has a seed of its own, so that it does much the same
// when others are left out.
type plan struct {
	seed uint64
	setup
	steps []step
}

// A setup is what stays the same during a run.
type setup struct {
	program    int
	start      declare.Release
	background bool // the store has its own goroutines
	favourite  int  // the number of the table that gets most attention
	tableRows  int  // about how large tables grow
	pageRows   int
}

func (s setup) String() string {
	return fmt.Sprintf("programs/%s, tables of up to %d rows, pages of %d, and background work %t",
		described[s.program].Package(s.start), s.tableRows, s.pageRows, s.background)
}

type step struct {
	kind *stepKind
	seed uint64
}

type stepKind struct {
	name   string
	weight int
	do     func(*world)
}

// Every plan starts with the first of these.
var stepKinds = []*stepKind{
	{"fill the tables", 30, (*world).fill},
	{"write", 300, func(w *world) { w.write(w.direct()) }},
	{"transaction", 70, (*world).transaction},
	{"read", 130, func(w *world) { w.read(w.direct()) }},
	{"take a view, fork or cursor", 25, (*world).hold},
	{"use a view, fork or cursor", 80, (*world).useHeld},
	{"watch", 14, (*world).watch},
	{"resume a watch", 20, (*world).resume},
	{"attend to a watch", 20, (*world).attendToWatcher},
	{"await", 16, (*world).await},
	{"look at the past", 50, (*world).lookBack},
	{"wait", 30, (*world).wait},
	{"upkeep", 20, (*world).upkeep},
	{"fill or free the disk", 8, (*world).fillOrFreeDisk},
	{"restart", 6, (*world).restart},
	{"crash", 12, (*world).crash},
	{"fail a call", 6, (*world).failCall},
	{"read while closed", 4, (*world).readWhileClosed},
	{"drop a table", 5, (*world).dropTable},
	{"deploy", 12, (*world).deploy},
	{"back up", 4, (*world).backUp},
	{"restore", 4, (*world).restore},
	{"import", 6, (*world).importRows},
}

const stepsPerSeed = 300

var described = declare.Programs(declare.Chosen)

func newPlan(seed uint64) plan {
	rng := random{rand.New(rand.NewPCG(seed, 0))}
	p := plan{seed: seed, setup: setup{
		program:    int(seed % uint64(len(described))),
		start:      oneOf(rng, declare.First, declare.First, declare.First, declare.First, declare.Second, declare.Second, declare.Third),
		background: rng.oneIn(3),
		favourite:  rng.IntN(declare.MaxTables),
		tableRows:  oneOf(rng, 4, 4, 10, 10, 10, 10, 24, 24, 24, 100),
		pageRows:   oneOf(rng, 0, 2, 8),
	}}
	steps := stepsPerSeed
	if rng.oneIn(32) { // for the engine's ways with many rows, at which the model is slow
		p.tableRows, steps = 400, stepsPerSeed/3
	}
	// Each seed has its own mix, since some faults need one kind of step often, and others need it absent.
	var mix []*stepKind
	for _, kind := range stepKinds {
		mix = append(mix, slices.Repeat([]*stepKind{kind}, kind.weight*oneOf(rng, 0, 1, 1, 1, 1, 3))...)
	}
	p.steps = []step{{stepKinds[0], rng.Uint64()}}
	for len(p.steps) < steps {
		p.steps = append(p.steps, step{oneOf(rng, mix...), rng.Uint64()})
	}
	return p
}

// An outcome is how a run has ended.
type outcome struct {
	failure string // "" if there is none
	steps   int    // that were begun
	notes   notes
}

// watchForHang ends the process unless it is stopped within two minutes, for a hang that the simulated clock cannot
// tell, such as one on a mutex. It counts ticks, so that a process which was suspended is not taken for hung.
func watchForHang(seed uint64) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for range 120 {
			select {
			case <-time.After(time.Second):
			case <-stopped:
				return
			}
		}
		debug.SetTraceback("all")
		panic(fmt.Sprintf("seed %d hangs", seed))
	}()
	return func() { close(stopped) }
}

func (p plan) run(t *testing.T, counts tally) (result outcome) {
	defer watchForHang(p.seed)()
	defer result.catch() // synctest panics if goroutines are left, or all wait for each other
	pprof.Do(t.Context(), pprof.Labels("seed", fmt.Sprint(p.seed)), func(context.Context) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t.Context(), p.setup, counts, &result.notes)
			defer result.catch()
			defer w.abandon()
			defer result.catch()
			w.reseed(p.seed)
			w.launch(p.start)
			for _, s := range p.steps {
				result.steps++
				w.step(s)
			}
			w.finish()
		})
	})
	return result
}

// catch makes the first panic the outcome.
func (o *outcome) catch() {
	switch problem := recover().(type) {
	case nil:
	case failure:
		o.failure = cmp.Or(o.failure, string(problem))
	default:
		o.failure = cmp.Or(o.failure, fmt.Sprintf("panic: %v\n%s", problem, debug.Stack()))
	}
}
