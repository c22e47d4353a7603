package persist

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestWritersWaitOutAShortLackOfDescriptors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, end := backgroundRig(t), time.Now().Add(500*time.Millisecond)
		r.sim.SetHook(func(c simfs.Call) error {
			if time.Now().Before(end) && (c.Op == simfs.Open || c.Op == simfs.Create || c.Op == simfs.List) {
				return syscall.EMFILE
			}
			return nil
		})
		r.churn(2000, 300)
		if stats := r.Stats(); stats.JobFailures < 3 || stats.Checkpoints == 0 {
			t.Errorf("the writer did not meet the fault: %+v", stats)
		}
		r.reopen()
	})
}

func TestOpenFilesDoNotGrowWithTheStore(t *testing.T) {
	r := partRig(t)
	r.opts.Tuning.SegmentBytes = 1 << 10
	r.open().fragment()
	if n := len(r.names()); n < 50 {
		t.Fatalf("the store has only %d files", n)
	}
	r.sim.SetHook(func(simfs.Call) error {
		if r.sim.OpenFiles() > 18 {
			return syscall.EMFILE
		}
		return nil
	})
	r.opts.Tuning.Manual = false // load on all cores
	r.reopen()
	r.backup()
	ok(t, r.Compact(t.Context()))
	r.close()
	_, err := Salvage(t.Context(), r.path, "/new", r.opts)
	ok(t, err)
}

// realRig is open on the operating system's files, with a checkpoint and a log.
func realRig(t *testing.T, path string, seed uint64) *rig {
	if runtime.GOOS == "windows" {
		t.Skip("the system lets nobody move or remove an open store")
	}
	r := partRig(t)
	r.path, r.opts.FS, r.random = path, vfs.OS, rand.New(rand.NewPCG(seed, 0))
	r.open().put(every(1, 20)...)
	r.checkpoint()
	r.put(1)
	return r
}

func TestStoreStaysWithItsDirectoryWhenAnotherTakesThePath(t *testing.T) {
	path, moved := filepath.Join(t.TempDir(), "store"), filepath.Join(t.TempDir(), "moved")
	first := realRig(t, path, 1)
	ok(t, os.Rename(path, moved))
	second := realRig(t, path, 2)
	for _, r := range []*rig{first, second, first} {
		r.churn(10, 30)
		ok(t, r.Compact(t.Context()))
		r.backup()
	}
	first.path = moved
	first.reopen()
	second.reopen()
}

func TestStoreWhoseFilesAreGoneStopsReportingSuccess(t *testing.T) {
	each := func(pattern string, change func(string) error) func(string) error {
		return func(dir string) error {
			names, err := filepath.Glob(filepath.Join(dir, pattern))
			for _, name := range names {
				err = errors.Join(err, change(name))
			}
			return err
		}
	}
	replace := func(name string) error {
		data, err := os.ReadFile(name)
		return errors.Join(err, os.Rename(name, name+".old"), os.WriteFile(name, data, 0o600))
	}
	calls := map[string]func(*rig) error{
		"write":      func(r *rig) error { return r.commit(1) },
		"Checkpoint": func(r *rig) error { return r.Checkpoint(r.t.Context()) },
		"Close":      func(r *rig) error { return r.Close() },
	}
	for name, lose := range map[string]func(string) error{
		"directory": os.RemoveAll, "log": each("*.log", os.Remove), "replaced log": each("*.log", replace),
		"manifest": each(format.ManifestName, os.Remove), "segment": each("*.wtseg", os.Remove),
	} {
		for callName, call := range calls {
			t.Run(name+"/"+callName, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := realRig(t, filepath.Join(t.TempDir(), "store"), 1)
					ok(t, lose(r.path))
					if name == "segment" && callName == "write" {
						time.Sleep(time.Second) // those are not looked for at every sync
					}
					fails(t, call(r), errs.ErrFailed, "removed")
				})
			})
		}
	}
}

func TestRemovingOrReplacingTheLockFileLetsNoOtherWriterIn(t *testing.T) {
	r := realRig(t, filepath.Join(t.TempDir(), "store"), 1)
	ok(t, os.Remove(filepath.Join(r.path, vfs.LockName)))
	for range 2 { // the first try makes a new file
		_, err := Open(t.Context(), r.path, nil, Options{})
		fails(t, err, errs.ErrLocked, r.path)
	}
	ok(t, r.commit(1))
	r.reopen()
}

func TestALockOnTheDirectoryAloneKeepsNoOneOut(t *testing.T) {
	dir := t.TempDir()
	wrapper := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	_, _ = wrapper.TryLock() // where a directory cannot be locked, nothing is in the way either
	realRig(t, dir, 1).reopen()
	ok(t, wrapper.Close())
}

// The stores have the same history but for their rows' notes, so their files have the same names,
// and their logs the same events.
func TestFileOfAnotherStoreIsNeverTakenForItsOwn(t *testing.T) {
	grow := func(r *rig, seed uint64, checkpoint bool) *rig {
		r.random = rand.New(rand.NewPCG(seed, 0))
		if checkpoint {
			r.put(every(1, 20)...)
			r.checkpoint()
		}
		r.put(1, 2)
		r.close()
		return r
	}
	source := smallRig(t)
	backup := source.backup()
	source.close()
	copied := func() *rig {
		r := source.twin()
		r.use(source.sim.Kill())
		return r.open()
	}
	for kind, pair := range map[string][2]*rig{
		"strangers":       {grow(partRig(t).open(), 1, true), grow(partRig(t).open(), 2, true)},
		"restored copies": {grow(source.restored(backup), 1, false), grow(source.restored(backup), 2, false)},
		"plain copies":    {grow(copied(), 1, true), grow(copied(), 2, true)},
	} {
		r, own, swapped := pair[0], pair[0].contents(), 0
		for name, data := range pair[1].contents() {
			if mine, has := own[name]; !has || data == mine || name == format.ManifestName && kind == "restored copies" {
				continue // the manifests of those name the same files
			}
			swapped++
			r.write(name, data)
			r.refused()
			r.write(name, own[name])
			if name != format.ManifestName && r.salvaged(map[string]string{name: data}).Whole() && strings.HasSuffix(name, ".log") {
				t.Errorf("%s: salvage calls a store with a foreign %s whole", kind, name)
			}
		}
		if swapped == 0 {
			t.Errorf("%s have no file that differs", kind)
		}
		r.open()
	}
}

func TestSalvageWithoutTheDirectoryTakesNoForeignSegment(t *testing.T) {
	r, other := wornRig(t), wornRig(t)
	stored := r.files.Manifest().Tables[0]
	lost, segment := map[string]string{}, format.SegmentFile.Name(stored.Segments[0].Number)
	for name := range stored.Files() {
		if strings.HasSuffix(name, string(format.DirectoryFile)) {
			lost[name] = ""
		}
	}
	lost[segment] = other.contents()[segment]
	if report := r.salvaged(lost); report.Whole() || !strings.Contains(fmt.Sprint(report.Damage), "another store") {
		t.Errorf("got %+v", report)
	}
}

func TestVerifyFindsAForeignManifestUnderAnOpenStore(t *testing.T) {
	r := smallRig(t)
	r.write(format.ManifestName, smallRig(t).contents()[format.ManifestName])
	fails(t, r.Verify(t.Context()), errs.ErrCorrupt, format.ManifestName, "another store")
}
