// Package importer adds rows from JSON, CSV or TSV to stored tables, all of them or none, without the
// tables' Go code.
//
// It reads each input into a temporary file of rows. It checks every key and reference from there, so that
// an error can name a line. Only then does it write: as one commit if the rows are few, and otherwise as
// the tables' next generations, which holds no more rows in memory than such a commit.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/rowcsv"
	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// defaultCommitBytes is how much of rows, as spooled, goes into an ordinary commit.
const defaultCommitBytes = 8 << 20

// firstFormatWithTags is that of the first stores whose descriptions say how encoding/json treats their types.
const firstFormatWithTags = 3

// A Format is a way to write rows as text.
type Format string

// The formats. The zero one is JSON too.
const (
	JSON Format = "json"
	CSV  Format = "csv"
	TSV  Format = "tsv"
)

// An Input has rows for a table.
type Input struct {
	Table  string
	Name   string // for errors; may be empty
	Format Format
	Text   io.Reader
	Bytes  int64 // for progress; 0 if unknown
}

// A Job is one import.
type Job struct {
	FS     vfs.FS // of the store; nil is the operating system's
	Dir    string
	Inputs []Input // each for another table
	// Upsert lets a row replace the one with its primary key, whether stored or earlier in the input.
	Upsert   bool
	Encoding encoding.Encoding // of inputs without a byte-order mark; nil is UTF-8
	Values   rowjson.Options
	Sheets   rowcsv.Options
	Progress func(persist.Progress) // may be nil

	commitBytes int64 // for tests; 0 is the default
}

// Result counts the rows of an input.
type Result struct{ Added, Replaced int64 }

// An importing is a job under way.
type importing struct {
	Job
	ctx   context.Context
	loads []*load // one for each input

	// The store as it was checked.
	stored []*keyplan.Plan
	event  uint64
}

// A load is the part of an import that goes into one table.
type load struct {
	*importing
	Input
	Result
	plan  *keyplan.Plan
	spool *spool

	rows     keySet // for each primary key in the input, the number of the last row that has it
	numbered bool   // some row leaves its automatic key to the import
	counter  uint64 // the greatest automatic key that the table has ever had, or that the input gives
}

// Run does the import, and returns a result for each input. If one is refused, no file of the store has changed.
func (j Job) Run(ctx context.Context) (results []Result, err error) {
	im := &importing{Job: j, ctx: ctx}
	im.commitBytes = cmp.Or(im.commitBytes, defaultCommitBytes)
	if im.Progress == nil {
		im.Progress = func(persist.Progress) {}
	}
	for _, input := range j.Inputs {
		l := &load{importing: im, Input: input}
		if l.spool, err = newSpool(); err != nil {
			return nil, err
		}
		defer l.spool.discard()
		im.loads = append(im.loads, l)
	}
	if err := im.withStore(persist.Options{FS: j.FS, ReadOnly: true}, im.prepare); err != nil {
		return nil, err
	}
	if err := im.write(); err != nil {
		return nil, err
	}
	for _, l := range im.loads {
		results = append(results, l.Result)
	}
	return results, nil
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
	return persist.Options{FS: im.FS, MustExist: true, Progress: func(p persist.Progress) {
		if p.Task != "export" {
			im.Progress(p)
		}
	}}
}

// prepare reads all inputs before it checks any, since their rows may refer to each other.
func (im *importing) prepare(store *persist.Store) (err error) {
	im.stored, im.event = store.Tables(), store.Stats().LastEvent
	if im.Values.From == rowjson.FromGo && store.Stats().Format < firstFormatWithTags {
		return errors.New("-from go needs the structs' json tags, which the store lacks; run the program on it once, after go generate")
	}
	for _, l := range im.loads {
		plan, err := browse.FindPlan(im.stored, l.Table)
		if err != nil {
			return err
		}
		if im.loadOf(plan.Table.Name) != nil {
			return fmt.Errorf("table %s is named twice; join its files into one", plan.Table.Name)
		}
		l.plan, l.Table = plan, plan.Table.Name
	}
	for _, l := range im.loads {
		if err := l.read(); err != nil {
			return err
		}
	}
	if err := im.readCounters(store); err != nil {
		return err
	}
	for _, l := range im.loads {
		if err := l.check(store); err != nil {
			return err
		}
	}
	return nil
}

// loadOf returns nil if no input is for the table.
func (im *importing) loadOf(table string) *load {
	for _, l := range im.loads {
		if l.plan != nil && l.Table == table {
			return l
		}
	}
	return nil
}

// write takes the way that suits the rows. A commit takes them one by one, so it refuses those that trade
// unique keys, which a rewrite does not.
func (im *importing) write() error {
	loads := slices.DeleteFunc(slices.Clone(im.loads), func(l *load) bool { return l.spool.rows == 0 })
	if len(loads) == 0 {
		return nil
	}
	// Only a rewrite notes which rows await the program.
	if l := loads[0]; len(loads) == 1 && l.spool.bytes <= im.commitBytes && !l.plan.Table.NeedsProgram() {
		if err := l.commit(); !errors.Is(err, errs.ErrDuplicate) {
			return err
		}
	}
	return im.withStore(im.writeOptions(), func(store *persist.Store) error { return im.rewrite(store, loads) })
}

// checkUnchanged covers the moment between the two opens, in which the store is not locked.
func (l *load) checkUnchanged(store *persist.Store) error {
	plan, err := browse.FindPlan(store.Tables(), l.Table)
	if err != nil || !plan.Table.Equal(l.plan.Table) || store.Stats().LastEvent != l.event {
		return fmt.Errorf("store %s was %w by another process during the import; run it again", l.Dir, errs.ErrLocked)
	}
	return nil
}

// rowsPerReport is also how often the import can be cancelled.
const rowsPerReport = 1024

func (l *load) report(task string, done, total int64) error {
	l.Progress(persist.Progress{Task: task, Table: l.Table, Done: done, Total: total})
	return l.ctx.Err()
}
