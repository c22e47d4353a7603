package persist

import (
	"io/fs"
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

func TestFailedRestoreOrSalvageKeepsWhatHasTheDirectorysName(t *testing.T) {
	r := partRig(t)
	r.path, r.opts.FS = t.TempDir(), vfs.OS
	r.open().put(1)
	backup := r.backup()
	r.close()

	root := t.TempDir()
	taken := []string{filepath.Join(root, "file")}
	ok(t, os.WriteFile(taken[0], []byte("mine"), 0o600))
	if runtime.GOOS != "windows" {
		taken = append(taken, filepath.Join(root, "link"))
		ok(t, os.Symlink(filepath.Join(root, "unmounted", "data"), taken[1]))
	}
	for _, path := range taken {
		restoreErr := Restore(t.Context(), strings.NewReader(backup), path)
		_, salvageErr := Salvage(t.Context(), r.path, path, Options{})
		if _, err := os.Lstat(path); err != nil || restoreErr == nil || salvageErr == nil {
			t.Errorf("%s: Restore gave %v, Salvage %v, and then Lstat %v", path, restoreErr, salvageErr, err)
		}
	}
}

func TestSalvageWritesWhereItLooked(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the system itself drops .. from a path before it follows links")
	}
	root, elsewhere := t.TempDir(), t.TempDir()
	for _, name := range []string{"sub", "store"} {
		ok(t, os.Mkdir(filepath.Join(elsewhere, name), 0o700))
	}
	ok(t, os.Symlink(filepath.Join(elsewhere, "sub"), filepath.Join(root, "link")))
	source, r := partRig(t), partRig(t)
	source.path, source.opts.FS = t.TempDir(), vfs.OS
	source.open().put(1)
	source.close()
	r.path, r.opts.FS = filepath.Join(root, "store"), vfs.OS
	r.open().put(every(1, 5)...)
	r.close()

	before := r.contents()
	for _, detour := range []string{"link", "missing"} {
		_, err := Salvage(t.Context(), source.path, root+"/"+detour+"/../store", Options{})
		fails(t, err, fs.ErrExist)
		r.unchanged(before)
	}
	r.path = filepath.Join(root, "copy")
	_, err := Salvage(t.Context(), root+"/link/../store", r.path, Options{})
	ok(t, err)
	r.open().close()
}
