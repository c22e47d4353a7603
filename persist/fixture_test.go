package persist

import (
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

var addFixture = flag.String("add-fixture", "", "write a store with every kind of file to testdata/`name`")

// writeFixture leaves a directory with a patch, indexes with changes, an archive of two blocks, and a log.
func writeFixture(t *testing.T, dir string) {
	r := newHistoryRig(t)
	r.path, r.opts.FS, r.opts.Tuning.PageRows, r.jumps = dir, vfs.OS, 4, true
	r.open()
	for _, commits := range []int{150, 2} {
		r.revise(commits, 300)
		r.checkpoint()
	}
	r.revise(8, 300)
	r.close()
}

// The fixtures are never made again. They are opened read-only, so that their history does not expire.
func TestHistoryOfEveryFormatLeadsToItsRows(t *testing.T) {
	if *addFixture != "" {
		writeFixture(t, filepath.Join("testdata", *addFixture))
	}
	dirs, err := filepath.Glob("testdata/format*")
	if err != nil || len(dirs) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, dir := range dirs {
		r, loaded := newHistoryRig(t), new(gathered)
		r.Store, err = Open(t.Context(), dir, []Table{{Plan: r.plan, Loader: loaded}}, Options{ReadOnly: true})
		ok(t, err)
		ok(t, r.Verify(t.Context()))
		r.past, err = collect(r.Changes(t.Context(), 0, 0))
		ok(t, err)
		rows := map[string]bool{}
		for _, c := range r.past {
			for _, change := range c.Changes {
				rows[change.After] = true
				delete(rows, change.Before)
			}
		}
		delete(rows, "")
		if len(r.past) != 160 || !slices.Equal(slices.Sorted(maps.Keys(rows)), slices.Sorted(maps.Values(loaded.rows))) {
			t.Errorf("%s: %d commits lead to %d rows that are not its %d", dir, len(r.past), len(rows), len(loaded.rows))
		}
		r.serial = loaded.auto
		r.keepsExactly(0) // which goes through the filters
	}
}

func TestHistoryOfAnEarlierFormatGoesOnAndIsConverted(t *testing.T) {
	r := newHistoryRig(t)
	r.path, r.opts.FS = t.TempDir(), vfs.OS
	ok(t, os.CopyFS(r.path, os.DirFS("testdata/format2")))
	open := func(plan *keyplan.Plan) {
		var err error
		r.Store, err = r.openAs(r.opts, plan)
		ok(t, err)
	}
	before := time.Now().UnixNano()
	open(r.plan)
	past, err := collect(r.Changes(t.Context(), 0, 0))
	ok(t, err)
	last := past[len(past)-1].Revision
	added := history.Commit{Revision: last + 1, Previous: last, Time: time.Now().UnixNano(), Changes: []history.Change{{After: part{id: 1000, code: 1000}.encode()}}}
	_, err = r.Log().AppendBatch([]wal.Record{
		{Op: wal.Revision, Table: r.TableID(0), Auto: added.Revision, Row: history.EncodeTime(added.Time)},
		{Op: wal.Set, Table: r.TableID(0), Link: 1000, Row: added.Changes[0].After},
	})
	ok(t, errors.Join(err, r.keeper.Checkpoint(t.Context()))) // which expires nothing
	r.past, r.serial = append(past, added), 1000
	for _, plan := range []*keyplan.Plan{r.variant(func(d *schema.Table) { slices.Reverse(d.Row.Fields) }), nil} {
		r.keepsExactly(0)
		_, err = r.RevisionAt(t.Context(), 0, before-1)
		fails(t, err, errs.ErrCompacted)
		if revision, err := r.RevisionAt(t.Context(), 0, added.Time-1); err != nil || revision != last {
			t.Errorf("the revision after the upgrade is %d, want %d; %v", revision, last, err)
		}
		ok(t, errors.Join(r.Verify(t.Context()), r.Close()))
		if plan != nil {
			open(plan)
			ok(t, r.Close())
			open(r.plan)
		}
	}
}
