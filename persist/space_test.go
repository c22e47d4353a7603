package persist

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// A smallDisk refuses writes that would take a directory's files past a size. It is for one goroutine.
type smallDisk struct {
	vfs.FS
	sizes      map[string]int64
	used, size int64
	refusals   int
}

// limitDisk leaves so many bytes free for the rig's next open.
func (r *rig) limitDisk(free int64) *smallDisk {
	d := &smallDisk{FS: r.sim, sizes: map[string]int64{}}
	for name, data := range r.contents() {
		d.resize(filepath.Join(r.path, name), int64(len(data)))
	}
	d.size, r.opts.FS = d.used+free, d
	return d
}

func (d *smallDisk) resize(name string, size int64) {
	d.used, d.sizes[name] = d.used+size-d.sizes[name], size
}

func (d *smallDisk) Create(name string) (vfs.File, error) {
	d.resize(name, 0)
	file, err := d.FS.Create(name)
	return smallDiskFile{file, d, name}, err
}

func (d *smallDisk) OpenWrite(name string) (vfs.File, error) {
	file, err := d.FS.OpenWrite(name)
	return smallDiskFile{file, d, name}, err
}

func (d *smallDisk) Remove(name string) error {
	d.resize(name, 0)
	return d.FS.Remove(name)
}

func (d *smallDisk) Rename(from, to string) error {
	d.resize(to, d.sizes[from])
	d.resize(from, 0)
	return d.FS.Rename(from, to)
}

type smallDiskFile struct {
	vfs.File
	disk *smallDisk
	name string
}

func (f smallDiskFile) WriteAt(b []byte, offset int64) (int, error) {
	d := f.disk
	size := max(d.sizes[f.name], offset+int64(len(b)))
	if d.used+size-d.sizes[f.name] > d.size {
		d.refusals++
		return 0, simfs.ErrFull
	}
	d.resize(f.name, size)
	return f.File.WriteAt(b, offset)
}

func (f smallDiskFile) Truncate(size int64) error {
	f.disk.resize(f.name, size)
	return f.File.Truncate(size)
}

const tightSegment = 16 << 10

// halvedRig is a closed store whose log deletes every second row. If it is scattered, each of its
// segments has pages from all over the table, so that no step of a checkpoint empties one.
func halvedRig(t *testing.T, rows uint32, scattered bool) (r *rig, full int64) {
	r = partRig(t)
	r.opts.Tuning.SegmentBytes, r.opts.Tuning.PageRows = tightSegment, 32
	r.open().put(every(1, rows)...)
	r.checkpoint()
	for round := uint32(0); scattered && round < 16; round++ {
		r.put(slices.DeleteFunc(every(32, rows), func(link uint32) bool { return link/32%16 != round })...)
		r.checkpoint()
	}
	ok(t, r.Compact(t.Context()))
	full = r.diskBytes()
	r.remove(every(2, rows)...)
	r.close()
	return r, full
}

func TestStoreShrinksWithLittleFreeSpace(t *testing.T) {
	shrinks := map[string]func(*rig){
		"Compact": func(r *rig) { ok(r.t, r.open().Compact(r.t.Context())); r.close() },
		"Close":   func(r *rig) { r.opts.Tuning.KeepLog = false; r.open().close() },
	}
	for layout, scattered := range map[string]bool{"in order": false, "scattered": true} {
		start, full := halvedRig(t, 8000, scattered)
		for name, shrink := range shrinks {
			for _, free := range []int64{tightSegment * 3 / 2, full * 3 / 20, full * 3 / 10} {
				r := *start
				r.use(start.sim.Kill())
				disk := r.limitDisk(free)
				shrink(&r)
				most := full * 11 / 20
				if name == "Close" { // which leaves dead pages of up to half the live ones
					most = full * 15 / 20
				}
				if size := r.diskBytes(); size > most || disk.refusals == 0 {
					t.Errorf("%s, %s, with %d bytes free: the store went from %d to %d, after %d refused writes", layout, name, free, full, size, disk.refusals)
				}
				for i, x := range r.open().stored().Indexes {
					if x.Stale || len(x.Changes) > 0 {
						t.Errorf("%s, %s, with %d bytes free: index %d is left as %+v", layout, name, free, i, x)
					}
				}
				ok(t, r.Verify(t.Context()))
				r.close()
			}
		}
	}
}

func TestCompactWithoutRoomSaysSoAndLosesNothing(t *testing.T) {
	r, _ := halvedRig(t, 2000, true)
	disk := r.limitDisk(1 << 10)
	fails(t, r.open().Compact(t.Context()), simfs.ErrFull)
	r.reopen()
	disk.size += 2 * tightSegment
	ok(t, r.Compact(t.Context()))
	r.reopen()
}

func TestCrashAtEveryStepOfShrinkingOnAFullDisk(t *testing.T) {
	r := partRig(t).open()
	r.put(every(1, 500)...)
	r.checkpoint()
	r.remove(every(3, 500)...)
	r.close()
	r.limitDisk(6 << 10)
	r.open()
	survivors := r.cutPowerAtEveryStep()
	ok(t, r.Compact(t.Context()))
	r.sim.SetHook(nil)
	stale := 0
	for i, survivor := range *survivors {
		if survivor.open().stored().Indexes[1].Stale {
			stale++
		}
		ok(t, survivor.Verify(t.Context()))
		if i%8 == 0 {
			ok(t, survivor.Compact(t.Context()))
			survivor.reopen()
		}
		survivor.close()
	}
	if stale == 0 {
		t.Errorf("none of %d crashes came while an index had no files", len(*survivors))
	}
	t.Logf("%d crashes", len(*survivors))
}
