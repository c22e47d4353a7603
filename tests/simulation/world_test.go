package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/driver"
	"github.com/worktable/worktable/tests/simulation/model"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// A world is one run: a database on its disk, the model of it, and all who use it.
type world struct {
	setup
	random
	ctx    context.Context
	counts tally
	notes  *notes
	serial int64 // of the last row that was made up

	disk     *simfs.FS
	full     bool       // the disk may refuse to grow
	failing  bool       // from a failed call until the store is open again
	db       *driver.DB // nil while the store is closed
	readOnly bool
	interval time.Duration // of its syncs

	state     model.State
	line      line
	written   [declare.MaxTables]bool // in this step, though perhaps in vain
	nextSweep time.Time               // before which no row can expire, unless there is a commit
	// given has each table's highest revision that anyone has seen, lost ones too.
	given [declare.MaxTables]uint64
	// mayJump is set from when revisions can be lost until the store has been closed in good order.
	mayJump bool
	// hadInterval is for a power cut, which can undo the note that such a run has ended well.
	hadInterval bool

	held      []*held
	watchers  []*watcher
	waiters   []*waiter
	bookmarks []bookmark
	backups   []backup
}

func newWorld(ctx context.Context, s setup, counts tally, n *notes) *world {
	w := &world{setup: s, ctx: ctx, counts: counts, notes: n, disk: simfs.New(0), state: model.State{Program: described[s.program]}}
	w.line.restart(w.state)
	return w
}

func (w *world) reseed(seed uint64) { w.Rand = rand.New(rand.NewPCG(seed, 1)) }

func (w *world) step(s step) {
	w.reseed(s.seed)
	w.count("step: " + s.kind.name)
	*w.notes = append(*w.notes, note{"%v %s", []any{time.Since(clockStart), s.kind.name}})
	before := w.state
	s.kind.do(w)
	w.checkStep(&before)
}

// checkStep follows every step. It compares the tables that the step has changed or tried to, and now and then the others.
func (w *world) checkStep(before *model.State) {
	w.checkWatchers()
	for _, t := range w.state.Declared() {
		if w.written[t.Number] || w.oneIn(16) || !slices.Equal(before.Tables[t.Number].Rows, w.state.Tables[t.Number].Rows) {
			w.checkTable(w.direct(), t, oneOf(w.random, w.state.Indexes(t)...))
		}
	}
	clear(w.written[:])
	for n, table := range w.state.Tables {
		w.given[n] = max(w.given[n], table.Revision)
	}
	w.checkWaiters()
	w.line.forgetDurable()
}

func (w *world) finish() {
	w.freeDisk()
	w.must(w.db.Verify(w.ctx), "Verify")
	w.close()
}

// A failure is the value of the panic that ends a run.
type failure string

func (w *world) fail(format string, args ...any) { panic(failure(fmt.Sprintf(format, args...))) }

func (w *world) must(err error, call string) {
	if err != nil {
		w.fail("%s: %v", call, err)
	}
}

func (w *world) note(format string, args ...any) {
	*w.notes = append(*w.notes, note{"\t" + format, args})
}

func (w *world) count(outcome string) { w.counts[outcome]++ }

func (w *world) countIf(condition bool, outcome string) {
	if condition {
		w.count(outcome)
	}
}

var errRefused = errors.New("refused by its callback")

var refusals = []error{
	wt.ErrConflict, wt.ErrNotFound, wt.ErrDuplicate, wt.ErrReference, wt.ErrInvalid, wt.ErrInvalidKey, wt.ErrSchema, wt.ErrReadOnly,
	wt.ErrUndeclared, wt.ErrInTransaction, wt.ErrClosed, context.Canceled, errRefused,
}

// agree checks a call's error against the reasons that the model has to refuse it, and reports whether it has worked.
func (w *world) agree(call string, got, want error) bool {
	at := slices.IndexFunc(refusals, func(kind error) bool { return errors.Is(got, kind) && errors.Is(want, kind) })
	switch {
	case got == nil && want == nil:
		w.count(call + ": done")
		return true
	case at >= 0:
		w.count(call + ": " + refusals[at].Error())
	case w.isFull(got):
		w.count(call + ": disk full")
	case w.hasFailed(got):
		w.count(call + ": I/O error")
	default:
		w.fail("%s gave %v, want %v", call, got, want)
	}
	w.note("refused: %v", got)
	return false
}

func (w *world) isFull(err error) bool { return w.full && errors.Is(err, simfs.ErrFull) }

func (w *world) hasFailed(err error) bool { return w.failing && errors.Is(err, simfs.ErrIO) }

// A session is a database, a view, a transaction or a fork, with what the model says that it sees.
type session struct {
	driver.Scope
	state  *model.State
	tables []*declare.Table // that it may use
	past   bool             // it lacks tables, so it cannot tell what a delete would take along
	direct bool             // each write is a commit
}

func (w *world) direct() session {
	return session{Scope: w.db.Scope, state: &w.state, tables: w.state.Declared(), direct: true}
}
