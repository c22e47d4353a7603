package evolve_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestReplaceRowsCutAtEveryStepLeavesTheOldRowsOrTheNew(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	plan, err := schema.Compile(&schema.Table{
		Name: "Byte", Version: 1, Persist: true,
		Row:     &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "ID", Type: &schema.Type{Kind: schema.Uint8}}}},
		Indexes: []schema.Index{{Name: "ID", Fields: [][]string{{"ID"}}, Backend: schema.Congee, Unique: true, Persist: true}},
	})
	must(err)
	open := func(disk *simfs.FS, tables ...persist.Table) *persist.Store {
		s, err := persist.Open(t.Context(), "/store", tables, persist.Options{FS: disk, Tuning: persist.Tuning{Manual: true}})
		must(err)
		return s
	}
	replace := func(s *persist.Store, rows []string) error {
		return s.ReplaceRows(t.Context(), "Byte", func(_ uint64, add func(string) error) (err error) {
			for _, row := range rows {
				err = errors.Join(err, add(row))
			}
			return err
		})
	}

	before, after := []string{"a", "b"}, []string{"c", "a", "d"}
	for step, finished := 0, false; !finished; step++ {
		disk := simfs.New(1)
		must(open(disk, persist.Table{Plan: plan}).Close())
		s := open(disk)
		must(replace(s, before))
		if replace(s, []string{"x", "x"}) == nil {
			t.Fatal("a key was taken twice")
		}
		disk.CrashAt(disk.Steps() + step)
		finished = replace(s, after) == nil
		survivor := disk.PowerCut(uint64(step))
		_ = s.Close() // its disk is gone

		s = open(survivor)
		var got []string
		must(s.Scan(t.Context(), "Byte", func(_ *schema.Plan, row string) error {
			got = append(got, string([]byte(row)))
			return nil
		}))
		must(errors.Join(s.Verify(t.Context()), s.Close()))
		if !slices.Equal(got, after) && (finished || !slices.Equal(got, before)) {
			t.Fatalf("after a cut at step %d the rows are %q", step, got)
		}
	}
}
