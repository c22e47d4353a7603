package simulation

import (
	"context"
	"time"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/driver"
	"github.com/worktable/worktable/tests/simulation/programs"
)

const storeDir = "/store"

var releases = func() (all [][]*driver.Release) {
	all = make([][]*driver.Release, len(described))
	for n, p := range described {
		for i, release := range declare.Releases {
			all[n] = append(all[n], driver.NewRelease(programs.All[n][i], p, release))
		}
	}
	return all
}()

func (w *world) code(release declare.Release) *driver.Release {
	return releases[w.program][release.Number()-1]
}

// openDB has small pages, segments and steps, so that a few rows are enough for several of each.
func (w *world) openDB(release declare.Release, opts ...wt.Option) (*driver.DB, error) {
	tuning := persist.Tuning{Manual: !w.background, PageRows: w.pageRows, SegmentBytes: int64(w.pageRows) << 9, StepBytes: int64(w.pageRows) << 9}
	onDisk := impl.StoreOption(func(o *persist.Options) { o.FS, o.Tuning = w.disk, tuning })
	return w.code(release).Open(storeDir, append(opts, onDisk)...)
}

func (w *world) restart() {
	w.close()
	w.launch(w.state.Release)
}

// close ends all who use the database, in good order.
func (w *world) close() {
	w.note("Close")
	w.letGoOfAll()
	if stats := w.db.Stats(); len(w.watchers)+len(w.waiters) == 0 && stats.RetainedVersions > 0 {
		w.fail("%d old versions are kept for no reader", stats.RetainedVersions)
	}
	last := w.direct()
	closed := w.agree("Close", w.db.Close(), nil)
	w.line.synced()
	w.db, w.mayJump = nil, w.mayJump && (!closed || w.full)
	w.read(last)
	for _, c := range w.watchers {
		w.drain(c)
	}
	for _, a := range w.waiters {
		w.endWaiter(a, <-a.done, wt.ErrClosed)
	}
	w.same("the number of watchers", "a closed database", len(w.watchers), 0)
	w.same("the number of open files", "a closed store", w.disk.OpenFiles(), 0)
}

// abandon is close without the checks.
func (w *world) abandon() {
	w.letGoOfAll()
	for _, c := range w.watchers {
		w.stopWatcher(c)
	}
	for _, a := range w.waiters {
		a.cancel()
	}
	if w.waiters = nil; w.db != nil {
		w.disk.CrashAt(0) // which spares Close its work
		_ = w.db.Close()
		w.db = nil
	}
}

func (w *world) upkeep() {
	call := oneOf(w.random, "Sync", "Checkpoint", "Checkpoint", "Compact", "Compact", "Verify")
	w.note("%s", call)
	calls := map[string]func(context.Context) error{
		"Sync": func(context.Context) error { return w.db.Sync() }, "Checkpoint": w.db.Checkpoint, "Compact": w.db.Compact, "Verify": w.db.Verify,
	}
	if w.agree(call, calls[call](w.ctx), nil) && call != "Verify" {
		w.line.synced()
	}
	w.settle()
}

// fillOrFreeDisk often restarts on a disk that it has filled, which gives up the space that the log had set aside.
func (w *world) fillOrFreeDisk() {
	if w.full {
		w.freeDisk()
		return
	}
	restarts, free := w.oneIn(2), oneOf[int64](w.random, 0, 0, 300, 3000, 30_000, 100_000)
	if restarts {
		w.close()
	}
	w.note("the disk has %d bytes left", free)
	w.full = true
	if w.disk.SetFree(free); restarts {
		w.launch(w.state.Release)
	}
}

// freeDisk waits until the sweeps that have failed have been tried again.
func (w *world) freeDisk() {
	if !w.full {
		return
	}
	w.note("the disk has room")
	w.disk.SetFree(1 << 40)
	if w.db != nil {
		w.pass(time.Second + 2*tick)
	}
	w.full = false
	w.expire(time.Now())
}
