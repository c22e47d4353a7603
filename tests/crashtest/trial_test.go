package crashtest

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

var (
	firstSeed  = flag.Uint64("seed", 1, "the first `seed`; a failure names the one that replays it")
	minCrashes = flag.Int64("crashes", 0, "go on to further seeds until each crash test has checked this `many` crashes")
	thorough   = flag.Bool("thorough", false, "fail every call and flip every bit, not a sample of them")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the heap is small, and every Open makes garbage
	m.Run()
}

// A trial is one test with one seed.
type trial struct {
	seed    uint64
	rng     *rand.Rand
	crashes atomic.Int64
	failure atomic.Pointer[error]
}

// eachSeed runs a test for the given number of seeds, and more if -crashes asks for it.
func eachSeed(t *testing.T, seeds uint64, test func(*trial)) {
	var crashes int64
	seed := *firstSeed
	for ; seed < *firstSeed+seeds || crashes > 0 && crashes < *minCrashes; seed++ {
		r := &trial{seed: seed, rng: rand.New(rand.NewPCG(seed, 0))}
		r.isolate(func() { test(r) })
		if err := r.failure.Load(); err != nil {
			t.Fatal(*err)
		}
		crashes += r.crashes.Load()
	}
	if crashes > 0 {
		t.Logf("%d crashes with seeds %d to %d", crashes, *firstSeed, seed-1)
	}
}

// isolate runs checks on a goroutine that fail may end. Hooks need that, since they are called from
// inside a store, with its locks held.
func (r *trial) isolate(checks func()) {
	if r.failure.Load() == nil {
		var done sync.WaitGroup
		done.Go(checks)
		done.Wait()
	}
}

func (r *trial) fail(err error) {
	err = fmt.Errorf("with -seed %d: %w", r.seed, err)
	r.failure.CompareAndSwap(nil, &err)
	runtime.Goexit()
}

func (r *trial) must(err error) {
	if err != nil {
		r.fail(err)
	}
}

func emptyWorld(seed uint64) world {
	return world{simfs.New(seed), history{{}}, []program{openFirst}}
}

// newProcess takes everything that it decides from the seed.
func (r *trial) newProcess(w world, trail string, seed uint64) *process {
	rng := rand.New(rand.NewPCG(seed, 1))
	return &process{trial: r, trail: trail, rng: rng, settings: randomSettings(rng), world: w}
}

// playStory gives each episode to play, in a process whose seed is also given. An episode starts
// from a store that was closed, or killed at the end of the episode before.
func (r *trial) playStory(play func(p *process, e episode, seed uint64)) {
	w := emptyWorld(r.seed)
	for _, e := range story {
		seed := r.rng.Uint64()
		p := r.newProcess(w, e.name, seed)
		play(p, e, seed)
		killed := p.crash(false, 0)
		p.stop()
		p.disk.SetHook(nil)
		w = p.world
		if r.rng.IntN(3) == 0 {
			w = killed
			r.must(w.forgetUnwritten())
		}
	}
}

// forgetUnwritten drops the states of commits that a kill has kept from the disk. The next program could
// not tell that they are gone if they changed only a table that it does not declare.
func (w *world) forgetUnwritten() error {
	db, err := w.programs[len(w.programs)-1](settings{}.on(w.disk.Kill()), wt.ReadOnly())
	if err != nil {
		return err
	}
	for len(w.history) > 1 {
		if _, err := w.history[len(w.history)-1:].match(db); err == nil {
			break
		}
		w.history = w.history[:len(w.history)-1]
	}
	return db.Close()
}

// survive checks a crashed world. With a depth, the process that recovers it also crashes at every step.
func (r *trial) survive(w world, trail string, seed uint64, depth int) {
	r.crashes.Add(1)
	r.isolate(func() { r.newProcess(w, trail, seed).recover(seed, depth) })
}

func (p *process) recover(seed uint64, depth int) {
	if len(p.programs) > 1 || seed%4 == 0 {
		p.check(p.readOnly())
	}
	if depth > 0 {
		p.crashEverywhere(seed, depth-1)
		resumption(p)
	} else {
		p.settings.tuning.KeepLog = true
		recovery(p)
	}
	p.stop()
}

// readOnly checks that the store is whole for the programs of exactly one version. Among those, the
// older ones open it as a rollback does.
func (w world) readOnly() error {
	disk := w.disk.Kill()
	disk.SetHook(func(c simfs.Call) error {
		if c.Op.Mutates() && c.Op != simfs.Sync && c.Op != simfs.SyncDir { // it syncs what a killed writer has left
			return fmt.Errorf("a read-only open tried %v", c)
		}
		return nil
	})
	var refusals []error
	versions := map[int]bool{}
	for _, open := range w.programs {
		db, err := open(settings{}.on(disk), wt.ReadOnly())
		switch {
		case errors.Is(err, fs.ErrNotExist) && w.history[0].highest == 0 && len(w.history[0].entries) == 0:
			return nil // it was being created
		case errors.Is(err, wt.ErrSchema):
			refusals = append(refusals, err)
			continue
		case err != nil:
			return err
		}
		versions[db.version] = true
		_, err = w.history.verify(db)
		if err := errors.Join(err, db.Close()); err != nil {
			return fmt.Errorf("read-only: %w", err)
		}
	}
	if len(versions) != 1 {
		return fmt.Errorf("programs of %d versions open the store: %w", len(versions), errors.Join(refusals...))
	}
	return nil
}

const (
	deeperOneIn = 60   // the share of crashes whose recovery crashes in turn
	maxSteps    = 2500 // far more than one process takes
)

// crashEverywhere cuts the power, in a copy of the world, before each step that changes the disk.
// With a depth it sometimes goes on from a kill too, which leaves unsynced bytes for a later cut.
func (p *process) crashEverywhere(seed uint64, depth int) {
	start := p.disk.Steps()
	p.disk.SetHook(func(c simfs.Call) error {
		if c.Step-start > maxSteps {
			return errors.New("the store does I/O without end")
		}
		if c.Op.Mutates() {
			p.crashBefore(c, seed, depth)
		}
		return nil
	})
}

func (p *process) crashBefore(c simfs.Call, seed uint64, depth int) {
	rng := rand.New(rand.NewPCG(seed, uint64(c.Step)))
	cuts, killOneIn := 1, deeperOneIn
	if c.Op == simfs.SyncDir { // the most is undecided here
		cuts, killOneIn = 3, 6
	}
	cut := fmt.Sprintf("%s, power cut before %v", p.trail, c)
	for range cuts {
		p.trial.survive(p.crash(true, rng.Uint64()), cut, rng.Uint64(), 0)
	}
	if depth > 0 && rng.IntN(deeperOneIn) == 0 {
		p.trial.survive(p.crash(true, rng.Uint64()), cut, rng.Uint64(), depth)
	}
	if depth > 0 && rng.IntN(killOneIn) == 0 {
		p.trial.survive(p.crash(false, 0), fmt.Sprintf("%s, kill before %v", p.trail, c), rng.Uint64(), depth)
	}
}
