package crashtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// A world is a disk, and what may be on it.
type world struct {
	disk    *simfs.FS
	history history
	// programs has the one whose tables are stored or, during a schema change, the old and the new.
	programs []program
}

// settings are how a process opens its store.
type settings struct {
	interval        time.Duration
	checkpointBytes int64
	tuning          persist.Tuning
}

// randomSettings makes many pages and segments from few rows, and leaves all I/O to the test's goroutine.
func randomSettings(rng *rand.Rand) settings {
	return settings{
		interval:        []time.Duration{0, time.Hour}[rng.IntN(2)],
		checkpointBytes: []int64{600, 1 << 20}[rng.IntN(2)],
		tuning:          persist.Tuning{Manual: true, PageRows: 2 + rng.IntN(6), SegmentBytes: 300 << rng.IntN(4), StepBytes: []int64{0, 500}[rng.IntN(2)]},
	}
}

func (s settings) on(disk vfs.FS) wt.Option {
	return impl.StoreOption(func(o *persist.Options) {
		o.FS, o.SyncInterval, o.CheckpointBytes, o.Tuning = disk, s.interval, s.checkpointBytes, s.tuning
	})
}

// A process is one run of a program in a world, which it keeps up to date.
type process struct {
	trial    *trial
	trail    string // how it came about
	rng      *rand.Rand
	settings settings
	program  program
	db       *database
	// excuse, if not nil, reports whether the test itself caused an error.
	excuse func(error) bool
	// onRestore, if not nil, gets every backup and the state that it has to hold.
	onRestore func(backup []byte, want world)

	mu sync.Mutex // guards the rest, which hooks read from the store's goroutines
	world
	readable *database // db, while all that it shows has to survive a crash
}

func (p *process) check(err error) {
	if err != nil {
		p.trial.fail(fmt.Errorf("%s: %w", p.trail, err))
	}
}

// crash returns the world that a power cut with a seed, or else a kill, would leave now. Just
// before, it reads the database, and that world may not be older than what it was shown.
func (p *process) crash(powerCut bool, seed uint64) world {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := world{history: slices.Clone(p.history), programs: slices.Clone(p.programs)}
	if p.readable != nil {
		w.history = w.history.sinceShown(p.readable)
	}
	if powerCut {
		w.disk = p.disk.PowerCut(seed)
	} else {
		w.disk = p.disk.Kill()
	}
	return w
}

func (p *process) setHistory(h history) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history = h
}

func (p *process) setReadable(db *database) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.settings.interval == 0 {
		p.readable = db
	}
}

func (p *process) setPrograms(programs ...program) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.programs = programs
}

// attempt comes before a commit, and acknowledge once it and all before it are said to be durable.
func (p *process) attempt(s state) { p.setHistory(append(slices.Clip(p.history), s)) }
func (p *process) acknowledge()    { p.setHistory(history{p.history.newest()}) }

// do runs a step of an episode. After an injected fault it does what an operator would: it reopens
// a store that has failed for good, and tries again.
func (p *process) do(step func() error) {
	err := step()
	if err != nil && p.excuse != nil && p.excuse(err) {
		if p.db != nil && errors.Is(err, wt.ErrFailed) {
			p.outliveFailure()
		}
		err = step()
	}
	p.check(err)
}

func (p *process) outliveFailure() {
	if !persist.StoreOf(p.db).Stats().Failed { // the disk was full, and has room again
		p.check(p.syncing(p.db.Sync))
		return
	}
	p.wantReadableOnly()
	_ = p.db.Close() // it repeats the failure
	p.check(p.open())
}

func (p *process) wantReadableOnly() {
	_, err := p.history.match(p.db)
	p.check(err)
	if err := p.db.accounts.Put(account{ID: 1 << 40}); !errors.Is(err, wt.ErrFailed) {
		p.check(fmt.Errorf("a failed store answered a write with: %w", err))
	}
}

// open recovers the store. What it shows must be in the history, and must then never be lost.
func (p *process) open() (err error) {
	p.setReadable(nil)
	if p.db, err = p.program(p.settings.on(p.disk)); err != nil {
		return err
	}
	p.setPrograms(p.programs[len(p.programs)-1])
	matching, err := p.history.match(p.db)
	if err == nil {
		p.setHistory(matching)
		p.setReadable(p.db)
	}
	return err
}

// start opens the store with a program. Unless changes is nil, it is the program that can read
// every table once this one has changed them.
func (p *process) start(with, changes program) {
	p.program = with
	if changes != nil {
		p.setPrograms(append(p.programs, changes)...)
	}
	p.do(p.open)
}

func (p *process) stop() {
	p.do(func() error {
		if p.db == nil {
			if err := p.open(); err != nil {
				return err
			}
		}
		db := p.db
		p.db = nil
		return db.Close()
	})
	p.acknowledge()
	if open := p.disk.OpenFiles(); open > 0 {
		p.check(fmt.Errorf("%d files are open after Close", open))
	}
}

func (p *process) nextCommit() *commit {
	return randomCommit(p.rng, p.history.newest(), p.db.entries != nil)
}

func (p *process) apply(c *commit) error {
	p.attempt(c.after)
	err := c.apply(p.db)
	if err == nil && p.settings.interval == 0 {
		p.acknowledge()
	}
	return err
}

// syncing runs a call that promises to make all earlier commits durable.
func (p *process) syncing(call func() error) error {
	err := call()
	if err == nil {
		p.acknowledge()
	}
	return err
}

func (p *process) commit() error {
	if err := p.apply(p.nextCommit()); err != nil || p.rng.IntN(4) > 0 {
		return err
	}
	return p.syncing(p.db.Sync)
}

func (p *process) commitLarge() error {
	c := p.nextCommit()
	c.grow()
	return p.apply(c)
}

func (p *process) commits(n int) {
	for range n {
		p.do(p.commit)
	}
}

func (p *process) checkpoint() error {
	return p.syncing(func() error { return p.db.Checkpoint(context.Background()) })
}

func (p *process) compact() error {
	return p.syncing(func() error { return p.db.Compact(context.Background()) })
}

func (p *process) maintain() error { return persist.StoreOf(p.db).Maintain(context.Background()) }

func (p *process) verify() error {
	_, err := p.history.verify(p.db)
	return err
}

// wantNoLeftovers checks that the directory holds only what the store needs.
func (p *process) wantNoLeftovers() error {
	pinned, err := persist.StoreOf(p.db).Pin()
	if err != nil {
		return err
	}
	defer pinned.Release()
	names, err := p.disk.List(storeDir)
	names = slices.DeleteFunc(names, func(name string) bool { return name == "worktable.unsynced" })
	if err == nil && len(names) != len(pinned.Files)+2 { // the lock and the manifest
		err = fmt.Errorf("the directory has %v, and the store needs %v", names, pinned.Files)
	}
	return err
}

// wantFreshAutoKey checks, in a transaction that it rolls back, that no committed key is given again.
func (p *process) wantFreshAutoKey() error {
	rollBack := errors.New("roll back")
	err := p.db.update(func(t tables) error {
		if err := t.accounts.Put(account{Name: "auto"}); err != nil {
			return err
		}
		rows, err := t.accounts.Read()
		for id, a := range rows {
			if highest := p.history[0].highest; a.Name == "auto" && id <= highest {
				return fmt.Errorf("got the automatic key %d, though %d was committed", id, highest)
			}
		}
		return cmp.Or(err, rollBack)
	})
	if errors.Is(err, rollBack) {
		return nil
	}
	return err
}
