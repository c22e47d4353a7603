package wal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// session is one process's use of a log, up to its first error.
type session struct {
	history history // replayed and attempted
	durable int     // how much of it was acknowledged
}

func (s *session) run(disk *simfs.FS, opts Options, seed uint64, steps int) (err error) {
	var replayed history
	l, err := Open(disk, dir, origin, opts, replayed.visit)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	s.history, s.durable = replayed, len(replayed)
	rng := rand.New(rand.NewPCG(seed, 3))
	for range steps {
		action := rng.IntN(24)
		records := randomCommit(rng, action == 0)
		id, err := l.AppendBatch(records)
		if err != nil {
			return err
		}
		s.history = append(s.history, records)
		switch {
		case action >= 22:
			_, err = l.Seal()
		case action >= 17:
			err = l.Sync()
		default:
			err = l.Settle(id)
		}
		if err != nil {
			return err
		}
		if action >= 17 || opts.SyncInterval == 0 {
			s.durable = int(id)
		}
	}
	return nil
}

func (s *session) check(t *testing.T, disk *simfs.FS, when string) {
	t.Helper()
	var got history
	if _, err := Read(disk, dir, origin, got.visit); err != nil {
		t.Fatalf("%s: %v", when, err)
	}
	if len(got) < s.durable || !s.history.hasPrefix(got) {
		t.Fatalf("%s: got %d commits, want a prefix of %d with %d at least", when, len(got), len(s.history), s.durable)
	}
}

// runCrashing is run with power cuts before every step. For depth more levels, it also starts
// sessions on what a power cut and a kill would leave there.
func (s session) runCrashing(t *testing.T, disk *simfs.FS, opts Options, rng *rand.Rand, steps, depth int) {
	s.history = slices.Clone(s.history)
	disk.SetHook(func(c simfs.Call) error {
		if !c.Op.Mutates() {
			return nil
		}
		for range 2 {
			s.check(t, disk.PowerCut(rng.Uint64()), c.String())
		}
		if depth > 0 {
			s.runCrashing(t, disk.PowerCut(rng.Uint64()), opts, rng, 2, depth-1)
			s.runCrashing(t, disk.Kill(), opts, rng, 2, depth-1)
		}
		return nil
	})
	must(t, s.run(disk, opts, rng.Uint64(), steps))
	s.durable = len(s.history)
	s.check(t, disk.PowerCut(rng.Uint64()), "after Close")
}

func emptyLog(t *testing.T, seed uint64) *simfs.FS {
	disk := simfs.New(seed)
	must(t, Create(disk, dir, origin))
	return disk
}

func TestCrashAtEveryStepKeepsAcknowledgedCommits(t *testing.T) {
	inBothModes(t, func(t *testing.T, opts Options) {
		for seed := range uint64(2) {
			session{}.runCrashing(t, emptyLog(t, seed), opts, rand.New(rand.NewPCG(seed, 1)), 30, 1)
		}
	})
}

func TestCrashDuringRecoveryFromACrashDuringRecovery(t *testing.T) {
	inBothModes(t, func(t *testing.T, opts Options) {
		session{}.runCrashing(t, emptyLog(t, 1), opts, rand.New(rand.NewPCG(1, 2)), 2, 2)
	})
}

func TestAnyOneFailedCallKeepsAcknowledgedCommits(t *testing.T) {
	inBothModes(t, func(t *testing.T, opts Options) {
		for seed := range uint64(2) {
			for step := 1; ; step++ {
				disk := emptyLog(t, seed+uint64(step))
				failing, fault := disk.Steps()+step, []error{simfs.ErrFull, simfs.ErrIO}[(seed+uint64(step))%2]
				disk.FailAt(failing, fault)
				var s session
				err := s.run(disk, opts, seed, 30)
				if disk.Steps() < failing {
					break
				}
				if err != nil && !errors.Is(err, fault) || disk.OpenFiles() != 0 {
					t.Fatalf("step %d: %v, with %d files open", step, err, disk.OpenFiles())
				}
				s.check(t, disk.PowerCut(seed), fmt.Sprint(err))
				// The next process finds bytes in the cache that the failed sync did not store.
				s.runCrashing(t, disk.Kill(), opts, rand.New(rand.NewPCG(seed, 4)), 2, 0)
			}
		}
	})
}

func TestNothingIsWrittenAfterAFailure(t *testing.T) {
	// Step 1 is the write, which stores half its bytes, and step 2 the sync.
	for step, fault := range map[int]error{1: simfs.ErrIO, 2: simfs.ErrFull} {
		f := create(t, Options{})
		f.addRandom(3)
		f.disk.FailAt(f.disk.Steps()+step, fault)
		id, err := f.Append(row(100))
		must(t, err)
		settleErr := f.Settle(id)

		forbidChanges(t, f.disk)
		_, appendErr := f.Append(row(1))
		_, sealErr := f.Seal()
		for _, err := range []error{settleErr, appendErr, sealErr, f.Sync(), f.Err(), f.Close()} {
			if !errors.Is(err, errs.ErrFailed) || !errors.Is(err, fault) {
				t.Errorf("got %v, want ErrFailed with its cause", err)
			}
		}
		must(t, f.Settle(id-1))
		s := session{history: append(f.history, []Record{row(100)}), durable: 3}
		s.check(t, f.disk, "after the failure")
	}
}
