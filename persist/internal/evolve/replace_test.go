package evolve_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestReplaceTablesCutAtEveryStepLeavesTheOldRowsOrTheNew(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	plan, err := keyplan.Compile(&schema.Table{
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
		return s.ReplaceTables(t.Context(), persist.Replacement{Table: "Byte", Rows: func(_ uint64, _ func(string) error, put func(_, _ string) error) (err error) {
			for _, row := range rows {
				err = errors.Join(err, put("", row))
			}
			return err
		}})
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
		event := s.Stats().LastEvent
		disk.CrashAt(disk.Steps() + step)
		finished = replace(s, after) == nil
		survivor := disk.PowerCut(uint64(step))
		_ = s.Close() // its disk is gone

		s = open(survivor)
		var got []string
		must(s.Scan(t.Context(), "Byte", func(_ *keyplan.Plan, row string) error {
			got = append(got, string([]byte(row)))
			return nil
		}))
		if slices.Equal(got, after) && s.Stats().LastEvent == event {
			t.Fatalf("after a cut at step %d the new rows are there without a commit", step)
		}
		must(errors.Join(s.Verify(t.Context()), s.Close()))
		if !slices.Equal(got, after) && (finished || !slices.Equal(got, before)) {
			t.Fatalf("after a cut at step %d the rows are %q", step, got)
		}
	}
}

func TestReplaceTablesCutAtEveryStepLeavesAHistoryThatMatchesTheRows(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	plan, err := keyplan.Compile(&schema.Table{
		Name: "Byte", Version: 1, Persist: true, Revision: []string{"Rev"}, History: time.Hour,
		Row: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{
			{Name: "ID", Type: &schema.Type{Kind: schema.Uint8}}, {Name: "Rev", Type: &schema.Type{Kind: schema.Uint64}},
		}},
		Indexes: []schema.Index{{Name: "ID", Fields: [][]string{{"ID"}}, Backend: schema.Congee, Unique: true, Persist: true}},
	})
	must(err)
	open := func(disk *simfs.FS, tables ...persist.Table) *persist.Store {
		s, err := persist.Open(t.Context(), "/store", tables, persist.Options{FS: disk, Tuning: persist.Tuning{Manual: true}})
		must(err)
		return s
	}
	row := func(revision uint64) string { return string(binary.LittleEndian.AppendUint64([]byte("a"), revision)) }
	replace := func(s *persist.Store, before, after string) error {
		return s.ReplaceTables(t.Context(), persist.Replacement{Table: "Byte", Rows: func(_ uint64, _ func(string) error, put func(_, _ string) error) error { return put(before, after) }})
	}

	for step, finished := 0, false; !finished; step++ {
		disk := simfs.New(1)
		must(open(disk, persist.Table{Plan: plan}).Close())
		s := open(disk)
		must(errors.Join(replace(s, "", row(1)), replace(s, row(1), row(2))))
		if replace(s, row(2), row(2)) == nil || replace(s, "", row(3)) == nil {
			t.Fatal("a revision was given twice, or a row was left out")
		}
		disk.CrashAt(disk.Steps() + step)
		finished = replace(s, row(2), row(3)) == nil
		survivor := disk.PowerCut(uint64(step))
		_ = s.Close() // its disk is gone

		s = open(survivor, persist.Table{Plan: plan})
		last := row(1)
		for commit, err := range s.Changes(t.Context(), 0, 1) {
			must(err)
			if len(commit.Changes) != 1 || commit.Changes[0].Before != last {
				t.Fatalf("after a cut at step %d, %q is followed by %+v", step, last, commit)
			}
			last = commit.Changes[0].After
		}
		must(s.Scan(t.Context(), "Byte", func(_ *keyplan.Plan, stored string) error {
			if stored != last || stored != row(s.Revisions(0).Present()) || finished && stored != row(3) {
				t.Errorf("after a cut at step %d the row is %q, and the history ends in %q", step, stored, last)
			}
			return nil
		}))
		must(errors.Join(s.Verify(t.Context()), s.Close()))
	}
}
