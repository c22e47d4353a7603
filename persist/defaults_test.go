package persist

import (
	"bytes"
	"io/fs"
	"log/slog"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestNoOtherUserCanReadANewStore(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes")
	}
	top := filepath.Join(t.TempDir(), "top")
	r := partRig(t)
	r.opts.FS, r.path = nil, filepath.Join(top, "store")
	r.open().put(1, 2, 3)
	r.checkpoint()
	var backup bytes.Buffer
	ok(t, r.Backup(t.Context(), &backup))
	r.close()
	ok(t, Restore(t.Context(), &backup, filepath.Join(top, "restored")))
	_, err := Salvage(t.Context(), r.path, filepath.Join(top, "salvaged"), Options{})
	ok(t, err)
	ok(t, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		ok(t, err)
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestFailedBackgroundSyncGoesToTheDefaultLogger(t *testing.T) {
	var logged strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	synctest.Test(t, func(t *testing.T) {
		r := partRig(t)
		r.opts.Logger, r.opts.SyncInterval = nil, time.Second
		r.open().put(1)
		r.sim.FailAt(r.sim.Steps()+1, simfs.ErrIO)
		time.Sleep(time.Minute)
		fails(t, r.Close(), errs.ErrFailed)
	})
	if got := logged.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "level=ERROR") || !strings.Contains(got, simfs.ErrIO.Error()) {
		t.Errorf("the default logger got:\n%s", got)
	}
}
