package persist

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestEveryBackendSurvivesReopenAndCheckpoint(t *testing.T) {
	backends := []schema.Backend{schema.Congee, schema.Arctic, schema.BTree}
	for _, primary := range backends {
		for _, secondary := range backends {
			t.Run(string(primary+"/"+secondary), func(t *testing.T) {
				r := newRig(t, partTable("Part", primary, secondary)).open()
				for _, commits := range []int{1500, 3, 40, 400, 1, 20, 10} {
					r.churn(commits, 900)
					r.reopen()
					r.churn(commits, 900)
					r.checkpoint()
					r.reopen()
				}
				ok(t, r.Compact(t.Context()))
				r.reopen()
				r.remove(every(1, 900)...)
				r.checkpoint()
				r.reopen()
				if names := r.names(); len(names) != 3 {
					t.Errorf("an emptied store has %v, want only a log, the lock and the manifest", names)
				}
			})
		}
	}
}

func TestParallelLoadFromTheRealFileSystem(t *testing.T) {
	r := partRig(t)
	r.path, r.opts = filepath.Join(t.TempDir(), "a", "b"), Options{FS: vfs.OS, Tuning: Tuning{KeepLog: true, PageRows: 16}}
	r.open().put(every(2, 20000)...)
	r.checkpoint()
	r.put(every(3, 50000)...)
	r.remove(every(7, 50000)...)
	r.reopen()
	r.close() // Windows does not remove the directory of an open store
}

func TestOneCollectionFreesWhatAClosedStoreLoaded(t *testing.T) {
	r := partRig(t).open()
	r.put(every(1, 100)...)
	r.close()
	loader := new(gathered)
	loaded := weak.Make(loader)
	s, err := Open(t.Context(), r.path, []Table{{Plan: r.plan, Loader: loader}}, r.opts)
	ok(t, err)
	ok(t, s.Close())
	runtime.GC()
	if loaded.Value() != nil {
		t.Error("the loader is still reachable")
	}
}

func TestSecondOpenIsLockedOut(t *testing.T) {
	r := partRig(t).open()
	r.put(1)
	before := r.contents()
	for _, r.opts.ReadOnly = range []bool{false, true} {
		fails(t, r.tryOpen(), errs.ErrLocked, r.path)
	}
	r.unchanged(before)
}

func TestMustExistCreatesNothing(t *testing.T) {
	for _, opts := range []Options{{MustExist: true}, {ReadOnly: true}} {
		r := partRig(t)
		r.opts.MustExist, r.opts.ReadOnly = opts.MustExist, opts.ReadOnly
		fails(t, r.tryOpen(), fs.ErrNotExist, r.path)
		_, err := r.sim.List(r.path)
		fails(t, err, fs.ErrNotExist)

		r.write("notes.txt", "mine")
		fails(t, r.tryOpen(), errs.ErrNotFound, r.path)
		r.unchanged(map[string]string{"notes.txt": "mine"})
	}
}

func TestBadArgumentsCreateNothing(t *testing.T) {
	r := partRig(t)
	inMemory := partTable("Cache", schema.Congee, schema.Arctic)
	inMemory.Persist = false
	memoryPlan, err := keyplan.Compile(inMemory)
	ok(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	stored := []Table{{Plan: r.plan}}
	for want, c := range map[string]struct {
		ctx    context.Context
		dir    string
		tables []Table
		opts   Options
	}{
		"directory is empty":  {t.Context(), "", stored, Options{}},
		"sync interval":       {t.Context(), r.path, stored, Options{SyncInterval: -1}},
		"checkpoint size":     {t.Context(), r.path, stored, Options{CheckpointBytes: -1}},
		"add persist":         {t.Context(), r.path, []Table{{Plan: memoryPlan}}, Options{}},
		"two tables are name": {t.Context(), r.path, append(stored, stored...), Options{}},
		"canceled":            {cancelled, r.path, stored, Options{}},
	} {
		c.opts.FS = r.sim
		if _, err := Open(c.ctx, c.dir, c.tables, c.opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if steps := r.sim.Steps(); steps > 0 {
		t.Errorf("%d calls reached the file system", steps)
	}
}

// litter leaves a store as a crash in the middle of a checkpoint might, and returns its files from before.
func (r *rig) litter() map[string]string {
	r.open().churn(300, 100)
	r.checkpoint()
	r.churn(20, 100)
	segments, log := r.files.Manifest().Tables[0].Segments, wal.FileName(r.files.Manifest().Log.File)
	active := format.SegmentFile.Name(segments[len(segments)-1].Number)
	r.close()
	clean := r.contents()
	r.write(active, clean[active]+"half a page")
	r.write(log, clean[log]+"half a frame")
	for _, name := range []string{"000001.log", "000900.wtseg", "000901.wtidx", "000902.wtdir", format.NextManifestName} {
		r.write(name, "leftover")
	}
	return clean
}

func TestReadOnlyChangesNothing(t *testing.T) {
	r := partRig(t)
	r.litter()
	r.sim.SetHook(func(c simfs.Call) error {
		if c.Op.Mutates() {
			t.Errorf("a read-only store made the call %v", c)
		}
		return nil
	})
	r.opts.ReadOnly = true
	r.open()
	if stats := r.Stats(); r.Log() != nil || stats.LastEvent != 320 || stats.LogBytes == 0 {
		t.Errorf("log %v, stats %+v", r.Log(), stats)
	}
	fails(t, r.Checkpoint(t.Context()), errs.ErrReadOnly)
	fails(t, r.Compact(t.Context()), errs.ErrReadOnly)
	r.restored(r.backup()).reopen()
	r.reopen()
}

func TestOpenClearsLeftoversAndNothingElse(t *testing.T) {
	r := partRig(t)
	want := r.litter()
	for _, name := range []string{"notes.txt", "1.wtseg", "000900.wtseg.bak", "x000901.wtidx", "1.log", "MANIFEST"} {
		want[name] = "mine"
		r.write(name, "mine")
	}
	r.open().close()
	r.unchanged(want)
}

func TestStoreBesideOtherFilesLeavesThemAlone(t *testing.T) {
	r := partRig(t)
	r.write("MANIFEST", "mine")
	r.open().churn(100, 50)
	ok(t, r.Compact(t.Context()))
	r.reopen()
	if got := r.contents()["MANIFEST"]; got != "mine" {
		t.Errorf("the file holds %q", got)
	}
}

func TestForeignLogIsNotTouched(t *testing.T) {
	r := partRig(t)
	r.write("000001.log", "short")
	r.refused("000001.log", format.ManifestName)
}

func TestMissingFileIsCorruption(t *testing.T) {
	for _, checkpointed := range []bool{false, true} {
		r := partRig(t).open()
		r.churn(300, 100)
		if checkpointed {
			r.checkpoint()
		}
		r.close()
		r.write(format.NextManifestName, "leftover")
		for name, data := range r.contents() {
			if name != vfs.LockName && name != format.NextManifestName {
				ok(t, r.sim.Remove(filepath.Join(r.path, name)))
				r.opts.MustExist = true
				if name == format.ManifestName && !checkpointed {
					r.opts.MustExist = false // this looks like a creation that was cut short, but for the commits
					fails(t, r.tryOpen(), errs.ErrCorrupt)
				} else {
					r.refused(name)
				}
				r.write(name, data)
			}
		}
		r.open()
	}
}

func TestWrongHeaderNamesFileAndField(t *testing.T) {
	r := partRig(t).open()
	r.put(every(1, 50)...)
	r.checkpoint()
	stored := r.files.Manifest().Tables[0]
	r.close()
	files := r.contents()
	for _, x := range stored.Indexes {
		name := format.IndexFile.Name(x.Files[0].Number)
		for at, field := range map[int]string{
			0: "magic", 9: "format version", 12: "backend", 16: "key width", 20: "table version",
			28: "topology length", 36: "checksum", 40: "header checksum",
		} {
			r.write(name, flipped(files[name], at))
			r.refused(name, "wrong "+field, "offset")
		}
		r.write(name, files[name]+"x")
		r.refused(name, "bytes")
		r.write(name, files[name])
	}
}

func TestNewerFormatIsNotTakenForDamage(t *testing.T) {
	r := partRig(t).open()
	r.close()
	data := []byte(r.contents()[format.ManifestName])
	data[8]++
	body := data[:len(data)-4]
	r.write(format.ManifestName, string(binary.LittleEndian.AppendUint32(body, format.Checksum(0, body))))
	fails(t, r.tryOpen(), errs.ErrSchema, format.ManifestName, "version 3")
}

// A dead page does not stop Open, which must then load the right data; Verify still finds it.
func TestEveryFlippedByteOfACheckpointIsFound(t *testing.T) {
	r := partRig(t).open()
	r.put(every(1, 24)...)
	r.checkpoint()
	r.remove(3)
	r.checkpoint()
	r.close()
	opened := 0
	for name, data := range r.contents() {
		if _, isLog := wal.ParseFileName(name); isLog {
			continue
		}
		for at := range len(data) {
			r.write(name, flipped(data, at))
			err := r.tryOpen()
			if err == nil {
				opened++
				err = r.Verify(t.Context())
				r.close()
			}
			fails(t, err, errs.ErrCorrupt, name, "offset")
			r.write(name, data[:at])
			fails(t, r.tryOpen(), errs.ErrCorrupt, name, "offset")
		}
		r.write(name, data)
	}
	if opened == 0 {
		t.Error("no flip fell in a dead page")
	}
}

func TestVerifyFindsAnIndexThatDisagreesWithTheRows(t *testing.T) {
	for index := range 3 {
		r := partRig(t).open()
		r.put(every(1, 20)...)
		r.checkpoint()
		pin, err := r.Pin() // keeps the old index's file
		ok(t, err)
		old := r.files.Manifest().Tables[0].Indexes[index]
		r.remove(5)
		r.put(5)
		r.checkpoint()
		next := r.files.Manifest().Clone()
		next.Tables[0] = next.Tables[0].Clone()
		next.Tables[0].Indexes[index] = old
		ok(t, r.files.Publish(next))
		fails(t, r.Verify(t.Context()), errs.ErrCorrupt, format.IndexFile.Name(old.Files[0].Number), "index "+r.plan.Indexes[index].Name)
		pin.Release()
	}
}

func TestUndeclaredTableIsKeptAndCheckpointed(t *testing.T) {
	r := newRig(t, partTable("../../etc/Part", schema.Arctic, schema.BTree)).open()
	r.churn(200, 100)
	r.close()
	s, err := Open(t.Context(), r.path, nil, r.opts)
	ok(t, err)
	ok(t, errors.Join(s.Compact(t.Context()), s.Verify(t.Context())))
	if stats := s.Stats(); stats.Checkpoints != 1 {
		t.Errorf("stats %+v", stats)
	}
	ok(t, s.Close())
	r.open()
	if top, _ := r.sim.List("/"); !slices.Equal(top, []string{"store"}) {
		t.Errorf("the root holds %v", top)
	}
}

func TestCounterOutlivesItsRows(t *testing.T) {
	r := partRig(t).open()
	r.serial = 1000
	_, err := r.Log().Append(wal.Record{Op: wal.Counter, Table: r.TableID(0), Auto: r.serial})
	ok(t, err)
	r.checkpoint()
	r.reopen()
	r.put(0)
	r.remove(0)
	r.reopen()
	r.checkpoint()
	r.reopen()
}

func TestLogRecordThatFitsNoTableIsCorruption(t *testing.T) {
	for want, record := range map[string]wal.Record{
		"no table has ID": {Op: wal.Remove, Table: 9},
		"table Part":      {Op: wal.Set, Row: "short"},
		"out of range":    {Op: wal.Remove, Link: 1<<32 - 1},
	} {
		r := partRig(t).open()
		_, err := r.Log().Append(record)
		ok(t, err)
		fails(t, r.Verify(t.Context()), errs.ErrCorrupt, want)
		r.close()
		r.refused(want, "event 1")
	}
}

func TestProgressRisesToItsTotalAndCanCancel(t *testing.T) {
	r := partRig(t)
	last := map[string]Progress{}
	r.opts.Progress = func(p Progress) {
		if before := last[p.Task]; p.Done > p.Total || p.Done > 0 && p.Done <= before.Done {
			t.Errorf("%+v follows %+v", p, before)
		}
		last[p.Task] = p
	}
	r.open().fragment()
	ok(t, r.Compact(t.Context()))
	r.restored(r.backup())
	r.reopen()
	for task, p := range last {
		if p.Done != p.Total {
			t.Errorf("%s ended at %+v", task, p)
		}
	}
	if tasks := slices.Sorted(maps.Keys(last)); !slices.Equal(tasks, []string{"backup", "checkpoint", "compact", "load", "restore", "verify"}) {
		t.Errorf("tasks %v", tasks)
	}
	r.close()

	ctx, cancel := context.WithCancel(t.Context())
	r.opts.Progress = func(Progress) { cancel() }
	_, err := Open(ctx, r.path, []Table{{Plan: r.plan, Loader: new(gathered)}}, r.opts)
	fails(t, err, context.Canceled)
	r.open()
}
