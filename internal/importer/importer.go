// Package importer adds rows from JSON Lines to a stored table, all of them or none, without the
// table's Go code.
//
// It reads the input once, into a temporary file. It checks every key and reference from there, so that
// an error can name a line. Only then does it write: as one commit if the rows are few, and otherwise as
// the table's next generation, which holds no more rows in memory than such a commit.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// defaultCommitBytes is how much of rows, as spooled, goes into an ordinary commit.
const defaultCommitBytes = 8 << 20

// A Job is one import.
type Job struct {
	Dir, Table string
	Input      io.Reader
	InputBytes int64 // for progress; 0 if unknown
	// Upsert lets a row replace the one with its primary key, whether stored or on an earlier line.
	Upsert   bool
	Progress func(persist.Progress) // may be nil

	commitBytes int64 // for tests; 0 is the default
}

// Result counts the rows of an import.
type Result struct{ Added, Replaced int64 }

// An importing is a job under way.
type importing struct {
	Job
	Result
	ctx   context.Context
	spool *spool

	// The store as it was checked.
	stored []*keyplan.Plan
	plan   *keyplan.Plan
	event  uint64

	lines    keySet // for each primary key in the input, the last line that has it
	numbered bool   // some row leaves its automatic key to the import
	counter  uint64 // the greatest automatic key that the table has ever had, or that the input gives
}

// Run does the import. If the input is refused, no file of the store has changed.
func (j Job) Run(ctx context.Context) (_ Result, err error) {
	im := &importing{Job: j, ctx: ctx}
	im.commitBytes = cmp.Or(im.commitBytes, defaultCommitBytes)
	if im.Progress == nil {
		im.Progress = func(persist.Progress) {}
	}
	if im.spool, err = newSpool(); err != nil {
		return Result{}, err
	}
	defer im.spool.discard()
	if err = im.withStore(persist.Options{ReadOnly: true}, im.prepare); err == nil && im.spool.rows > 0 {
		err = im.write()
	}
	if err != nil {
		return Result{}, err
	}
	return im.Result, nil
}

func (im *importing) withStore(opts persist.Options, work func(*persist.Store) error) error {
	store, err := persist.Open(im.ctx, im.Dir, nil, opts)
	if err != nil {
		return err
	}
	return errors.Join(work(store), store.Close())
}

// writeOptions passes on the store's progress, but for its scans, which it would call exports.
func (im *importing) writeOptions() persist.Options {
	return persist.Options{MustExist: true, Progress: func(p persist.Progress) {
		if p.Task != "export" {
			im.Progress(p)
		}
	}}
}

func (im *importing) prepare(store *persist.Store) (err error) {
	im.stored, im.event = store.Tables(), store.Stats().LastEvent
	if im.plan, err = browse.FindPlan(im.stored, im.Table); err != nil {
		return err
	}
	im.Table = im.plan.Table.Name
	reader, err := rowjson.NewReader(im.plan)
	if err != nil {
		return err
	}
	if err := im.read(reader); err != nil {
		return err
	}
	if err := im.readCounter(store); err != nil {
		return err
	}
	return im.check(store)
}

// write takes the way that suits the size. A commit takes rows one by one, so it refuses those that trade
// unique keys, which a rewrite does not.
func (im *importing) write() error {
	if im.spool.bytes <= im.commitBytes {
		if err := im.commit(); !errors.Is(err, errs.ErrDuplicate) {
			return err
		}
	}
	return im.withStore(im.writeOptions(), im.rewrite)
}

// checkUnchanged covers the moment between the two opens, in which the store is not locked.
func (im *importing) checkUnchanged(store *persist.Store) error {
	plan, err := browse.FindPlan(store.Tables(), im.Table)
	if err != nil || !plan.Table.Equal(im.plan.Table) || store.Stats().LastEvent != im.event {
		return fmt.Errorf("store %s was %w by another process during the import; run it again", im.Dir, errs.ErrLocked)
	}
	return nil
}

// rowsPerReport is also how often the import can be cancelled.
const rowsPerReport = 1024

func (im *importing) report(task string, done, total int64) error {
	im.Progress(persist.Progress{Task: task, Table: im.Table, Done: done, Total: total})
	return im.ctx.Err()
}
