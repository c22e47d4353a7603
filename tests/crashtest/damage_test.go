package crashtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// closedStore has live and dead pages, both trees, sorted runs and a log tail.
func (r *trial) closedStore() (w world, files map[string]string) {
	p := r.newProcess(emptyWorld(r.seed), "building the store", r.seed)
	p.settings.tuning.KeepLog = true
	p.start(openFirst, nil)
	for _, commits := range []int{12, 3} {
		p.commits(commits)
		p.do(p.checkpoint)
	}
	p.commits(3)
	p.stop()
	return p.world, r.files(p.disk)
}

func (r *trial) files(disk *simfs.FS) map[string]string {
	names, err := disk.List(storeDir)
	r.must(err)
	files := map[string]string{}
	for _, name := range names {
		data, err := vfs.ReadFile(disk, filepath.Join(storeDir, name))
		r.must(err)
		files[name] = string(data)
	}
	delete(files, vfs.LockName)
	return files
}

// wantNoWrongData changes a copy of a closed store, which must then give the right data or
// ErrCorrupt naming the file and an offset. It reports whether the damage was found.
func (r *trial) wantNoWrongData(w world, name, what string, damage func(disk *simfs.FS, path string) error) (found bool) {
	disk := w.disk.Kill()
	r.must(damage(disk, filepath.Join(storeDir, name)))
	accept := func(err error) {
		if err != nil && (!errors.Is(err, wt.ErrCorrupt) || !strings.Contains(err.Error(), name+" at offset ")) {
			r.fail(fmt.Errorf("%s %s: %w", name, what, err))
		}
		found = found || err != nil
	}
	// The second round shows that compaction gives damaged bytes no fresh checksum.
	for round := range 2 {
		before := r.files(disk)
		db, err := openFirst(randomSettings(r.rng).on(disk))
		accept(err)
		if err != nil {
			if !maps.Equal(r.files(disk), before) {
				r.fail(fmt.Errorf("%s %s: the refused open changed a file", name, what))
			}
			break
		}
		_, err = w.history.verify(db)
		accept(err)
		if round == 0 {
			accept(db.Compact(context.Background()))
		}
		accept(db.Close())
	}
	return found
}

func TestFlippedBitGivesErrCorruptOrTheRightData(t *testing.T) {
	eachSeed(t, 1, func(r *trial) {
		w, files := r.closedStore()
		flips, found := 0, 0
		for _, name := range slices.Sorted(maps.Keys(files)) {
			for bit := 0; bit < 8*len(files[name]); bit++ {
				data := []byte(files[name])
				data[bit/8] ^= 1 << (bit % 8)
				flips++
				if r.wantNoWrongData(w, name, fmt.Sprint("with a flip of bit ", bit), overwrite(data)) {
					found++
				} else if !strings.HasSuffix(name, ".log") {
					r.fail(fmt.Errorf("neither Open nor Verify found the flip of bit %d in %s", bit, name))
				}
				if !*thorough {
					bit += r.rng.IntN(100)
				}
			}
		}
		t.Logf("%d flips in %d files: %d were reported, and the rest did no harm", flips, len(files), found)
	})
}

func overwrite(data []byte) func(*simfs.FS, string) error {
	return func(disk *simfs.FS, path string) error { return vfs.WriteFile(disk, path, data) }
}

func TestCutOrMissingFileGivesErrCorrupt(t *testing.T) {
	eachSeed(t, 1, func(r *trial) {
		w, files := r.closedStore()
		for _, name := range slices.Sorted(maps.Keys(files)) {
			found := r.wantNoWrongData(w, name, "removed", (*simfs.FS).Remove)
			for size := len(files[name]) - 1; size >= 0 && found; size-- {
				found = r.wantNoWrongData(w, name, fmt.Sprint("cut at ", size), overwrite([]byte(files[name][:size])))
				if !*thorough {
					size -= r.rng.IntN(size/2 + 1)
				}
			}
			if !found {
				r.fail(fmt.Errorf("a loss in %s went unnoticed", name))
			}
		}
	})
}
