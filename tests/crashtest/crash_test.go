package crashtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestCrashAtEveryStep(t *testing.T) {
	eachSeed(t, 1, func(r *trial) {
		r.playStory(func(p *process, e episode, seed uint64) {
			p.onRestore = r.crashRestore
			p.crashEverywhere(seed, 1)
			e.play(p)
		})
	})
}

func restore(backup []byte, disk *simfs.FS) error {
	return persist.RestoreWith(context.Background(), bytes.NewReader(backup), storeDir, persist.Options{FS: disk})
}

// crashRestore checks that a crash leaves the whole store, or none and room for another try.
func (r *trial) crashRestore(backup []byte, want world) {
	disk := simfs.New(r.seed)
	disk.SetHook(func(c simfs.Call) error {
		if !c.Op.Mutates() {
			return nil
		}
		want.disk = disk.PowerCut(r.rng.Uint64())
		trail := fmt.Sprint("restore, power cut before ", c)
		db, err := want.programs[0](settings{}.on(want.disk), wt.ReadOnly())
		if err == nil {
			err = db.Close()
		} else if errors.Is(err, fs.ErrNotExist) || errors.Is(err, wt.ErrCorrupt) {
			err = restore(backup, want.disk)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", trail, err)
		}
		r.survive(want, trail, r.rng.Uint64(), 0)
		return nil
	})
	r.must(restore(backup, disk))
	want.disk = disk.PowerCut(r.rng.Uint64())
	r.survive(want, "power cut after a restore", r.rng.Uint64(), 0)
}

// Here the store's own goroutines sync, fold and merge, so a seed repeats the commits but not the order of I/O.
func TestCrashBesideBackgroundWork(t *testing.T) {
	eachSeed(t, 2, func(r *trial) {
		p := r.newProcess(emptyWorld(r.seed), "background", r.seed)
		p.settings.interval = time.Duration(r.seed%2) * time.Millisecond
		p.settings.checkpointBytes = 500
		p.settings.tuning.Manual, p.settings.tuning.HardLimit = false, 2000
		p.crashEverywhere(r.seed, 0)
		p.start(openFirst, nil)
		for p.db.Stats().Checkpoints < 3 {
			time.Sleep(p.settings.interval / 10) // or the history would outgrow the checks
			p.commits(1)
		}
		p.stop()
	})
}

// followedSteps is for how many changes to the disk after a fault the power is cut as well.
const followedSteps = 3

func TestFailAnyOneCall(t *testing.T) {
	eachSeed(t, 1, func(r *trial) {
		r.playStory(func(p *process, e episode, seed uint64) {
			for _, c := range p.replica(seed).record(e) {
				if *thorough || r.rng.IntN(16) == 0 || c.Op == simfs.Sync && strings.HasSuffix(c.Name, ".log") {
					p.replica(seed).playWithFault(e, c.Step)
				}
			}
			e.play(p)
		})
	})
}

// replica returns a process that has not started, like p, in a copy of its world.
func (p *process) replica(seed uint64) *process {
	return p.trial.newProcess(p.crash(false, 0), p.trail, seed)
}

// record plays an episode, Close included, and returns its steps.
func (p *process) record(e episode) (calls []simfs.Call) {
	p.disk.SetHook(func(c simfs.Call) error {
		calls = append(calls, c)
		return nil
	})
	e.play(p)
	p.stop()
	return calls
}

func (p *process) playWithFault(e episode, step int) {
	fault := []error{simfs.ErrIO, simfs.ErrFull}[(p.trial.seed+uint64(step))%2]
	injected, excused := false, false
	var followed atomic.Int64 // after a full disk, the log's timer writes too
	p.disk.SetHook(func(c simfs.Call) error {
		switch {
		case c.Step == step:
			p.trail = fmt.Sprintf("%s, %q at %v", p.trail, fault, c)
			injected = true
			return fault
		case c.Step > step && c.Op.Mutates() && followed.Add(1) <= followedSteps:
			p.crashBefore(c, p.trial.seed, 0)
		}
		return nil
	})
	// The fault has to be reported as itself, never as damage, and the next try has to succeed.
	p.excuse = func(err error) bool {
		first := !excused
		excused = true
		return first && errors.Is(err, fault) && !errors.Is(err, wt.ErrCorrupt)
	}
	p.onRestore = func(backup []byte, want world) {
		want.disk = simfs.New(p.trial.seed)
		p.check(restore(backup, want.disk))
		p.check(want.readOnly())
	}
	e.play(p)
	p.stop()
	rng := rand.New(rand.NewPCG(p.trial.seed, uint64(step)))
	p.trial.survive(p.crash(true, rng.Uint64()), p.trail+", power cut after Close", rng.Uint64(), 0)
	if !injected {
		p.check(fmt.Errorf("step %d was never reached", step))
	}
}

func TestSeedRepeatsEveryStep(t *testing.T) {
	eachSeed(t, 2, func(r *trial) {
		r.playStory(func(p *process, e episode, seed uint64) {
			if first, second := p.replica(seed).record(e), p.replica(seed).record(e); !slices.Equal(first, second) {
				p.check(fmt.Errorf("one seed gave %d steps, and then %d other ones", len(first), len(second)))
			}
			e.play(p)
		})
	})
}
