package persist

import (
	"flag"
	"maps"
	"path/filepath"
	"slices"
	"testing"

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
