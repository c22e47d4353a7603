package persist

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// rowsOf returns every row in a store, and its format.
func rowsOf(t *testing.T, disk *simfs.FS) (rows []string, version int) {
	t.Helper()
	s, err := Open(t.Context(), "/", nil, Options{FS: disk, ReadOnly: true})
	ok(t, err)
	for _, plan := range s.Tables() {
		ok(t, s.Scan(t.Context(), plan.Table.Name, func(_ *keyplan.Plan, row string) error {
			rows = append(rows, strings.Clone(row))
			return nil
		}))
	}
	ok(t, errors.Join(s.Verify(t.Context()), s.Close()))
	return rows, s.files.Manifest().Format
}

func formatOneDisk(t *testing.T) *simfs.FS { return frozenDisk(t, "../testdata/stores/format1") }

func frozenDisk(t *testing.T, fixture string) *simfs.FS {
	disk := simfs.New(1)
	names, err := vfs.OS.List(fixture)
	ok(t, err)
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(fixture, name))
		ok(t, errors.Join(err, vfs.WriteFile(disk, name, data), disk.SyncDir("/")))
	}
	return disk
}

func TestCrashAtEveryStepOfTheUpgradeFromFormatOne(t *testing.T) {
	disk := formatOneDisk(t)
	want, version := rowsOf(t, disk)
	if len(want) == 0 || version != 1 {
		t.Fatalf("the fixture has %d rows in format %d", len(want), version)
	}
	var images []*simfs.FS
	disk.SetHook(func(c simfs.Call) error {
		if c.Op.Mutates() {
			images = append(images, disk.PowerCut(uint64(c.Step)))
		}
		return nil
	})
	s, err := Open(t.Context(), "/", nil, Options{FS: disk, Tuning: Tuning{Manual: true}})
	ok(t, err)
	if m := s.files.Manifest(); m.Format != format.Version || m.LogSalt == 0 {
		t.Errorf("Open left format %d and the salt %d", m.Format, m.LogSalt)
	}
	ok(t, errors.Join(s.Compact(t.Context()), s.Close()))
	seen := map[int]bool{}
	for i, image := range append(images, disk.PowerCut(0)) {
		got, version := rowsOf(t, image)
		if !slices.Equal(got, want) {
			t.Fatalf("crash %d left other rows", i)
		}
		seen[version] = true
	}
	if !seen[1] || !seen[format.Version] {
		t.Errorf("the crashes left only the formats %v", seen)
	}
}

func TestUpgradedCopiesDoNotTakeEachOthersLogs(t *testing.T) {
	var disks []*simfs.FS
	var active string
	for range 2 {
		disk := formatOneDisk(t)
		s, err := Open(t.Context(), "/", nil, Options{FS: disk, Tuning: Tuning{Manual: true}})
		ok(t, err)
		_, err = s.Log().Append(wal.Record{Op: wal.Counter})
		ok(t, errors.Join(err, s.Log().Sync()))
		logs := s.Log().Files()
		disks, active = append(disks, disk.PowerCut(0)), logs[len(logs)-1].Name()
		ok(t, s.Close())
	}
	foreign, err := vfs.ReadFile(disks[1], active)
	ok(t, errors.Join(err, vfs.WriteFile(disks[0], active, foreign)))
	_, err = Open(t.Context(), "/", nil, Options{FS: disks[0]})
	fails(t, err, errs.ErrCorrupt, active)
}

// migrateAll opens a store with a higher version of each table, and a migration that changes nothing or fails.
func migrateAll(t *testing.T, disk *simfs.FS, failure error) error {
	stored, err := Open(t.Context(), "/", nil, Options{FS: disk, ReadOnly: true})
	ok(t, err)
	var tables []Table
	for _, plan := range stored.Tables() {
		description := plan.Table.Copy()
		description.Version++
		next, err := keyplan.Compile(description)
		ok(t, err)
		tables = append(tables, Table{Plan: next, Migrate: func(_ int, _ rowcodec.Record, row string) (string, error) { return row, failure }})
	}
	ok(t, stored.Close())
	s, err := Open(t.Context(), "/", tables, Options{FS: disk, Tuning: Tuning{Manual: true, KeepLog: true}})
	if err != nil {
		return err
	}
	return s.Close()
}

func TestRefusedChangeLeavesAnOldStoreToItsOldProgram(t *testing.T) {
	for _, fixture := range []string{"format1", "format2"} {
		r := partRig(t)
		r.path = "/"
		r.use(frozenDisk(t, "../testdata/stores/"+fixture))
		want, old := rowsOf(t, r.sim)
		before, refusal := r.contents(), errors.New("not yet")
		fails(t, migrateAll(t, r.sim, refusal), refusal)
		after := r.contents()
		log := wal.FileName(3)
		if len(before[log]) < 200 {
			t.Fatalf("%s has no commits in its log", fixture)
		}
		before[log], after[log] = "", "" // any open cuts off a torn tail, and marks the end
		if !maps.Equal(after, before) {
			t.Fatalf("%s has changed: %v", fixture, r.names())
		}

		var images []*simfs.FS
		r.sim.SetHook(func(c simfs.Call) error {
			if c.Op == simfs.SyncDir || c.Op == simfs.Rename || c.Op.Mutates() && (c.Step%8 == 0 || filepath.Ext(c.Name) == ".log") {
				images = append(images, r.sim.PowerCut(uint64(c.Step)))
			}
			return nil
		})
		ok(t, migrateAll(t, r.sim, nil))
		seen := map[int]bool{}
		for i, image := range append(images, r.sim.PowerCut(0)) {
			got, version := rowsOf(t, image)
			if seen[version] = true; !slices.Equal(got, want) {
				t.Fatalf("crash %d left other rows in %s", i, fixture)
			}
		}
		if !seen[old] || !seen[format.Version] {
			t.Errorf("the crashes left only the formats %v", seen)
		}
	}
}
