package persist

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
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

func formatOneDisk(t *testing.T) *simfs.FS {
	const fixture = "../testdata/stores/format1"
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
