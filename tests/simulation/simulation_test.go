package simulation

import (
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seedCount = flag.Int("seeds", enoughSeeds, "how many seeds to run")
	duration  = flag.Duration("duration", 0, "run seeds for so long, and not so many")
	failures  = flag.Int("failures", 1, "stop after so many seeds have failed")
	shrinkFor = flag.Duration("shrink", 30*time.Second, "the most time for shortening the steps of a failure")
)

func TestMain(m *testing.M) {
	// With one processor, goroutines nearly always take the same turns, so that a seed repeats.
	runtime.GOMAXPROCS(1)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	// A panic in one of the product's goroutines ends the process, and then its label says which seed was running.
	if err := os.Setenv("GODEBUG", "tracebacklabels=1,"+os.Getenv("GODEBUG")); err != nil {
		panic(err)
	}
	debug.SetGCPercent(800) // the heap is small, and its garbage is not
	m.Run()
}

func TestSimulation(t *testing.T) {
	counts, start, seed := tally{}, time.Now(), *firstSeed
	if testing.Short() {
		*seedCount = len(described)
	}
	for ; time.Since(start) < *duration || *duration == 0 && seed < *firstSeed+uint64(*seedCount); seed++ {
		p := newPlan(seed)
		if result := p.run(t, counts); result.failure != "" {
			t.Error(report(t, p, result))
			if *failures--; *failures == 0 {
				return
			}
		}
	}
	t.Logf("seeds %d to %d:\n%v", *firstSeed, seed-1, counts)
	if missing := counts.missing(); seed-*firstSeed >= enoughSeeds && len(missing) > 0 {
		t.Errorf("these never happened: %q", missing)
	}
}

func TestASeedRepeatsItsSteps(t *testing.T) {
	for seed := range uint64(4) {
		p, first, second := newPlan(seed), tally{}, tally{}
		p.background, p.steps = false, p.steps[:100]
		p.run(t, first)
		p.run(t, second)
		if !maps.Equal(first, second) {
			t.Errorf("seed %d gave\n%v\nand then\n%v", seed, first, second)
		}
	}
}

func report(t *testing.T, p plan, result outcome) string {
	short, shortResult := shrink(p, result, *shrinkFor, func(p plan) outcome { return p.run(t, tally{}) })
	return fmt.Sprintf("seed %d fails at step %d: %s\n\n", p.seed, result.steps, result.failure) +
		fmt.Sprintf("To replay it:\n\tgo test ./tests/simulation -run TestSimulation -seed %d -seeds 1\n\n", p.seed) +
		fmt.Sprintf("%d of its steps are enough, with %v:\n%v\n%s", len(short.steps), p.setup, shortResult.notes, shortResult.failure)
}

// shrink drops ever shorter runs of a failing plan's steps, wherever it still fails without them.
func shrink(p plan, failed outcome, patience time.Duration, run func(plan) outcome) (plan, outcome) {
	deadline := time.Now().Add(patience)
	p.steps = p.steps[:failed.steps]
	for size := len(p.steps); size > 0; {
		size = (size + 1) / 2
		before := len(p.steps)
		for end := len(p.steps); end > 0 && time.Now().Before(deadline); end = min(end-size, len(p.steps)) {
			shorter := p
			shorter.steps = slices.Concat(p.steps[:max(end-size, 0)], p.steps[end:])
			if result := run(shorter); result.failure != "" {
				p.steps, failed = shorter.steps[:result.steps], result
			}
		}
		if size == 1 && len(p.steps) == before {
			break
		}
	}
	return p, failed
}

func TestShrinkKeepsOnlyTheStepsThatMatter(t *testing.T) {
	p := newPlan(1)
	needed := []step{p.steps[3], p.steps[4], p.steps[170]}
	run := func(p plan) outcome {
		if slices.ContainsFunc(needed, func(s step) bool { return !slices.Contains(p.steps, s) }) {
			return outcome{}
		}
		return outcome{failure: "found", steps: slices.Index(p.steps, needed[2]) + 1}
	}
	if short, _ := shrink(p, run(p), time.Minute, run); !slices.Equal(short.steps, needed) {
		t.Errorf("got %v, want %v", short.steps, needed)
	}
}
