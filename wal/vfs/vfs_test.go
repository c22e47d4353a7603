package vfs_test

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// onBoth holds the simulation to the behaviour of the real file system.
func onBoth(t *testing.T, test func(t *testing.T, fsys vfs.FS, dir string)) {
	for name, fsys := range map[string]vfs.FS{"os": vfs.OS, "simulated": simfs.New(1)} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "a", "b")
			if !mkdirAll(t, fsys, dir) {
				t.Fatal("a new directory is not reported as made")
			}
			test(t, fsys, dir)
		})
	}
}

func want(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func mkdirAll(t *testing.T, fsys vfs.FS, dir string) (made bool) {
	t.Helper()
	made, err := vfs.MkdirAll(fsys, dir)
	want(t, err, nil)
	return made
}

func wantFile(t *testing.T, fsys vfs.FS, name, text string) {
	t.Helper()
	if data, err := vfs.ReadFile(fsys, name); err != nil || string(data) != text {
		t.Fatalf("%s holds %q, want %q: %v", name, data, text, err)
	}
}

func wantNames(t *testing.T, fsys vfs.FS, dir string, names ...string) {
	t.Helper()
	if got, err := fsys.List(dir); err != nil || !slices.Equal(got, names) {
		t.Fatalf("%s holds %q, want %q: %v", dir, got, names, err)
	}
}

func TestFileContents(t *testing.T) {
	onBoth(t, func(t *testing.T, fsys vfs.FS, dir string) {
		name := filepath.Join(dir, "f")
		_, err := fsys.OpenWrite(name)
		want(t, err, fs.ErrNotExist)
		want(t, vfs.WriteFile(fsys, name, []byte("a longer text")), nil)
		want(t, vfs.WriteFile(fsys, name, []byte("abcd")), nil)
		wantFile(t, fsys, name, "abcd")

		f, err := fsys.OpenWrite(name)
		want(t, err, nil)
		want(t, f.Truncate(2), nil)
		_, err = f.WriteAt([]byte("z"), 4)
		want(t, err, nil)
		if n, err := f.ReadAt(make([]byte, 9), 1); n != 4 || !errors.Is(err, io.EOF) {
			t.Fatalf("a read past the end gave %d, %v", n, err)
		}
		want(t, errors.Join(f.Sync(), f.Close()), nil)
		want(t, f.Close(), fs.ErrClosed)

		f, err = fsys.Open(name)
		want(t, err, nil)
		if _, err := f.WriteAt([]byte("x"), 0); err == nil {
			t.Fatal("wrote to a file that is open for reading")
		}
		want(t, f.Close(), nil)
		wantFile(t, fsys, name, "ab\x00\x00z")
	})
}

func TestNames(t *testing.T) {
	onBoth(t, func(t *testing.T, fsys vfs.FS, dir string) {
		a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
		want(t, errors.Join(vfs.WriteFile(fsys, b, []byte("old")), vfs.WriteFile(fsys, a, []byte("new"))), nil)
		if mkdirAll(t, fsys, dir) {
			t.Fatal("an old directory is reported as made")
		}
		want(t, fsys.Mkdir(dir), fs.ErrExist)
		if _, err := vfs.MkdirAll(fsys, a); err == nil || fsys.Remove(dir) == nil {
			t.Fatal("took a file for a directory, or removed a directory with files")
		}
		wantNames(t, fsys, dir, "a", "b")
		want(t, errors.Join(fsys.Rename(a, b), fsys.SyncDir(dir)), nil)
		wantFile(t, fsys, b, "new")
		want(t, fsys.Rename(a, b), fs.ErrNotExist)
		want(t, fsys.Remove(a), fs.ErrNotExist)
		want(t, fsys.Remove(b), nil)
		wantNames(t, fsys, dir)
	})
}

func TestLock(t *testing.T) {
	onBoth(t, func(t *testing.T, fsys vfs.FS, dir string) {
		lock := func(readOnly bool, wantErr error) io.Closer {
			t.Helper()
			held, err := fsys.Lock(dir, readOnly)
			want(t, err, wantErr)
			return held
		}
		want(t, lock(true, nil).Close(), nil)
		wantNames(t, fsys, dir)

		writer := lock(false, nil)
		lock(false, errs.ErrLocked)
		lock(true, errs.ErrLocked)
		want(t, writer.Close(), nil)

		first, second := lock(true, nil), lock(true, nil)
		want(t, first.Close(), nil)
		lock(false, errs.ErrLocked)
		want(t, second.Close(), nil)
		want(t, lock(false, nil).Close(), nil)

		dir = filepath.Join(dir, "missing")
		lock(false, fs.ErrNotExist)
		lock(true, fs.ErrNotExist)
	})
}

func TestLockHasOneHolderWhileItsFileIsDiscarded(t *testing.T) {
	onBoth(t, func(t *testing.T, fsys vfs.FS, dir string) {
		var holders atomic.Int32
		var rivals sync.WaitGroup
		for range 4 {
			rivals.Go(func() {
				for taken := 0; taken < 500 && !t.Failed(); runtime.Gosched() {
					held, err := fsys.Lock(dir, false)
					if err != nil {
						if !errors.Is(err, errs.ErrLocked) && runtime.GOOS != "windows" { // which refuses a file in mid-removal
							t.Error(err)
						}
						continue
					}
					holders.Add(1)
					if names, err := fsys.List(dir); holders.Add(-1) > 0 || len(names) != 1 {
						t.Errorf("the lock has another holder, or no file: %v, %v", names, err)
					}
					_ = held.Discard() // a rival may have the file by now
					taken++
				}
			})
		}
		rivals.Wait()
		last, err := fsys.Lock(dir, false)
		want(t, err, nil)
		want(t, last.Discard(), nil)
		wantNames(t, fsys, dir)
	})
}

func TestMkdirAllFinishesWhatAKilledCallBegan(t *testing.T) {
	const dir = "/a/b/c"
	disk := simfs.New(1)
	disk.SetHook(func(c simfs.Call) error {
		next := disk.Kill()
		mkdirAll(t, next, dir)
		for seed := range uint64(20) {
			if _, err := next.PowerCut(seed).List(dir); err != nil {
				t.Fatalf("after a kill before %v: %v", c, err)
			}
		}
		return nil
	})
	mkdirAll(t, disk, dir)
}
