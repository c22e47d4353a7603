package persist

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/worktable/worktable/wal/vfs"
)

func TestRelativePathOutlivesAChangeOfDirectory(t *testing.T) {
	home, elsewhere := t.TempDir(), t.TempDir()
	t.Chdir(home)
	r := partRig(t)
	r.path, r.opts.FS = "data", vfs.OS
	r.open().churn(20, 10)
	t.Chdir(elsewhere)
	ok(t, r.Compact(t.Context()))
	r.churn(20, 10)
	backup := r.backup()
	r.close()

	t.Chdir(home)
	leave := func(Progress) { t.Chdir(elsewhere) }
	ok(t, RestoreWith(t.Context(), strings.NewReader(backup), "copy", Options{Progress: leave}))
	for _, name := range []string{"data", "copy"} {
		r.path = filepath.Join(home, name)
		r.open().close()
	}
}

func TestParentOfTheWorkingDirectoryIsTheSystems(t *testing.T) {
	root := t.TempDir()
	working := filepath.Join(root, "releases", "1")
	ok(t, os.MkdirAll(working, 0o700))
	if runtime.GOOS != "windows" { // where a link takes a privilege to make
		link := filepath.Join(root, "current")
		ok(t, os.Symlink(working, link))
		working = link
	}
	t.Chdir(working)
	r := partRig(t)
	r.path, r.opts.FS = filepath.Join("..", "data"), vfs.OS
	r.open().put(1)
	r.close()
	r.path = filepath.Join(root, "releases", "data")
	r.open().close()
}
