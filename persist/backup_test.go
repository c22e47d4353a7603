package persist

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func (r *rig) backup() string {
	r.t.Helper()
	var out strings.Builder
	ok(r.t, r.Backup(r.t.Context(), &out))
	return out.String()
}

// twin returns a rig that expects the same table, on an empty file system.
func (r *rig) twin() *rig {
	twin := newRig(r.t, r.plan.Table)
	twin.model, twin.serial, twin.opts.Progress = maps.Clone(r.model), r.serial, r.opts.Progress
	return twin
}

func (r *rig) restore(backup string) error {
	return RestoreWith(r.t.Context(), strings.NewReader(backup), r.path, r.opts)
}

func (r *rig) restored(backup string) *rig {
	r.t.Helper()
	twin := r.twin()
	ok(r.t, twin.restore(backup))
	return twin.open()
}

func (r *rig) isEmptyDisk() {
	r.t.Helper()
	if names, err := r.sim.List("/"); len(names) > 0 || err != nil || r.sim.OpenFiles() > 0 {
		r.t.Fatalf("the disk holds %v and %d open files; %v", names, r.sim.OpenFiles(), err)
	}
}

func fetchFrom(p *Pin) func(File, io.Writer) error {
	return func(f File, w io.Writer) error {
		in, err := p.Open(f)
		if err != nil {
			return err
		}
		_, err = io.Copy(w, in)
		return errors.Join(err, in.Close())
	}
}

// smallRig has a checkpoint and a log tail.
func smallRig(t *testing.T) *rig {
	r := partRig(t).open()
	r.put(every(1, 10)...)
	r.checkpoint()
	r.churn(3, 12)
	return r
}

func TestRestoredStoreGoesOnUnderANewIdentity(t *testing.T) {
	r := smallRig(t)
	twin := r.restored(r.backup())
	if m := twin.files.Manifest(); m.Store == r.files.Manifest().Store || m.Origin != (format.Origin{Store: r.files.Manifest().Store, Event: 4}) {
		t.Errorf("store %s with origin %+v is a copy of %s", m.Store, m.Origin, r.files.Manifest().Store)
	}
	twin.churn(50, 20)
	ok(t, twin.Compact(t.Context()))
	twin.reopen()

	empty := partRig(t).open()
	empty.restored(empty.backup())
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestBackupIsOfOneInstantWhileWritesAndCompactionGoOn(t *testing.T) {
	r := smallRig(t)
	twin := r.twin()
	var out strings.Builder
	ok(t, r.Backup(t.Context(), writerFunc(func(b []byte) (int, error) {
		r.churn(5, 12)
		ok(t, r.Compact(t.Context()))
		return out.Write(b)
	})))
	ok(t, twin.restore(out.String()))
	twin.open()
	r.reopen()

	fails(t, r.Backup(t.Context(), writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })), io.ErrClosedPipe)
	r.put(every(1, 12)...)
	ok(t, r.Compact(t.Context()))
	r.holdsOnlyItsFiles() // so none is still pinned
}

func TestRestoreRefusesEveryCutAndFlip(t *testing.T) {
	r := smallRig(t)
	backup, twin := r.backup(), r.twin()
	for at := range len(backup) {
		for _, damaged := range []string{backup[:at], flipped(backup, at)} {
			fails(t, twin.restore(damaged), errs.ErrCorrupt, "offset")
			twin.isEmptyDisk()
		}
	}
	fails(t, twin.restore("id,name\n"), errs.ErrCorrupt, "not a backup")
}

func TestRestoreRefusesADirectoryThatHoldsAStore(t *testing.T) {
	r := smallRig(t)
	backup := r.backup()
	for range 2 { // open, then closed
		before := r.contents()
		fails(t, r.restore(backup), fs.ErrExist, "holds a store")
		r.unchanged(before)
		r.close()
	}

	twin := r.twin()
	twin.write("000002.log", "mine")
	fails(t, twin.restore(backup), fs.ErrExist, "000002.log")
	twin.unchanged(map[string]string{"000002.log": "mine"})

	twin = r.twin()
	twin.write("notes.txt", "mine")
	fails(t, twin.restore(backup[:len(backup)-1]), errs.ErrCorrupt)
	twin.unchanged(map[string]string{"notes.txt": "mine"})
}

func TestRestoreRefusesFilesThatAreNotTheStores(t *testing.T) {
	r := smallRig(t)
	p, err := r.Pin()
	ok(t, err)
	defer p.Release()
	lists := [][]File{nil, p.Files[1:], p.Files[:len(p.Files)-1], append(slices.Clone(p.Files), p.Files[0])}
	for _, name := range []string{"../escape", "/escape", `..\escape`, "sub/000002.log", "../000003.log", "000099.wtseg", format.ManifestName, ""} {
		lists = append(lists, append([]File{{name, 1}}, p.Files...))
	}
	for _, files := range lists {
		image, err := json.Marshal(Image{p.Event, p.Manifest, files})
		ok(t, err)
		header := binary.LittleEndian.AppendUint32([]byte("WTBAK\r\n\x1a\x01\x00\x00\x00"), uint32(len(image)))
		sum := format.Checksum(0, header)
		stream := append(binary.LittleEndian.AppendUint32(header, sum), image...)
		stream = binary.LittleEndian.AppendUint32(stream, format.Checksum(sum, image))
		twin := r.twin()
		fails(t, twin.restore(string(stream)), errs.ErrCorrupt, "the copy l")
		if twin.sim.Steps() > 0 {
			t.Errorf("the list %v reached the file system", files)
		}
	}
}

// Without a backup's checksums around them, the files' own must catch damage, in the log's tail too.
func TestInstallVerifiesWhatItFetches(t *testing.T) {
	r := smallRig(t)
	p, err := r.Pin()
	ok(t, err)
	defer p.Release()
	for _, victim := range p.Files {
		for _, damage := range []func(string) string{
			func(s string) string { return flipped(s, len(s)-1) },
			func(s string) string { return s[:len(s)-1] },
			func(s string) string { return s + "x" },
		} {
			twin := r.twin()
			err := Install(t.Context(), twin.path, p.Image, func(f File, w io.Writer) error {
				if f != victim {
					return fetchFrom(p)(f, w)
				}
				_, err := io.WriteString(w, damage(r.contents()[f.Name][:f.Size]))
				return err
			}, twin.opts)
			fails(t, err, errs.ErrCorrupt, victim.Name)
			twin.isEmptyDisk()
		}
	}
}

func TestCrashDuringRestoreLeavesAWholeStoreOrNone(t *testing.T) {
	r := smallRig(t)
	backup, twin := r.backup(), r.twin()
	var images []*simfs.FS
	twin.sim.SetHook(func(c simfs.Call) error {
		for seed := range uint64(3) {
			images = append(images, twin.sim.PowerCut(uint64(c.Step)<<2+seed))
		}
		return nil
	})
	ok(t, twin.restore(backup))
	twin.opts.MustExist = true
	twin.use(twin.sim.PowerCut(0))
	twin.open().close()
	for _, image := range images {
		twin.use(image)
		if err := twin.tryOpen(); err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				fails(t, err, errs.ErrCorrupt, "restore again")
			}
			ok(t, twin.restore(backup))
			twin.open()
		}
		twin.close()
	}
}

func TestFailedRestoreLeavesNoStore(t *testing.T) {
	r := smallRig(t)
	backup, whole := r.backup(), r.twin()
	ok(t, whole.restore(backup))
	for step := range whole.sim.Steps() {
		twin := r.twin()
		twin.sim.FailAt(step+1, simfs.ErrFull)
		if err := twin.restore(backup); err != nil {
			fails(t, err, simfs.ErrFull)
			twin.isEmptyDisk()
		} else {
			twin.open().close()
		}
	}
}

func TestRestoreThatPanicsCanBeRunAgain(t *testing.T) {
	r := smallRig(t)
	backup, twin := r.backup(), r.twin()
	twin.opts.Progress = func(Progress) { panic("in the program's callback") }
	func() {
		defer func() { _ = recover() }()
		t.Errorf("no panic, but %v", twin.restore(backup))
	}()
	twin.opts.Progress = nil
	ok(t, twin.restore(backup))
	twin.open()
}

func TestCloseDuringAReadIsNotTakenForDamage(t *testing.T) {
	ctx := t.Context()
	for name, read := range map[string]func(*Store) error{
		"Backup":   func(s *Store) error { return s.Backup(ctx, io.Discard) },
		"Verify":   func(s *Store) error { return s.Verify(ctx) },
		"Scan":     func(s *Store) error { return s.Scan(ctx, "Part", func(*keyplan.Plan, string) error { return nil }) },
		"Describe": func(s *Store) error { _, err := s.Describe(ctx); return err },
	} {
		t.Run(name, func(t *testing.T) {
			r := partRig(t).open()
			r.put(1)
			r.sim.SetHook(func(c simfs.Call) error {
				if c.Op == simfs.Open && strings.HasSuffix(c.Name, ".log") {
					r.sim.SetHook(nil)
					r.put(2)
					r.close()
				}
				return nil
			})
			fails(t, read(r.Store), errs.ErrClosed)
			r.open()
		})
	}
}

func TestReopenWhileAnOvertakenBackupHoldsOldFiles(t *testing.T) {
	r := partRig(t).open()
	r.put(1)
	r.checkpoint()
	r.put(2)
	p, err := r.Pin()
	ok(t, err)
	var held []io.Closer
	for _, f := range p.Files {
		in, err := p.Open(f)
		ok(t, err)
		held = append(held, in)
	}
	r.checkpoint()
	ok(t, r.Close())

	r.open().put(3)
	for _, in := range held {
		ok(t, in.Close())
	}
	p.Release()
	r.checkpoint()
	after := r.names()
	r.reopen()
	if names := r.names(); !slices.Equal(after, names) {
		t.Errorf("the checkpoint left %v, want %v", after, names)
	}
}
