package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/progress"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/verify"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// Install makes a store from an image, under the rules of persist.Install.
func Install(ctx context.Context, dir format.Dir, image Image, fetch Fetch, sink *progress.Sink) error {
	manifest, err := image.decode()
	if err != nil {
		return err
	}
	i := &installer{dir: dir, progress: sink, image: image, manifest: manifest}
	return store.Build(i.dir, i.refuse, func(held format.Dir) error {
		i.dir = held
		i.dir.Lineage = manifest.Lineage
		return i.install(ctx, fetch)
	})
}

// decode returns the image's manifest, and checks that its files are exactly that manifest's and a
// log. So no name comes from the image itself, and none can leave the directory.
func (image Image) decode() (*format.Manifest, error) {
	m, err := format.DecodeManifest("the copy's "+format.ManifestName, image.Manifest)
	if err != nil {
		return nil, err
	}
	missing, nextLog := maps.Collect(m.Files()), m.Log.File
	for _, f := range image.Files {
		if size, ok := missing[f.Name]; ok && size == f.Size {
			delete(missing, f.Name)
		} else if f.Name == wal.FileName(nextLog) && f.Size > 0 {
			nextLog++
		} else {
			return nil, fmt.Errorf("%w: the copy lists %q of %d bytes, which is not a file of its store", errs.ErrCorrupt, f.Name, f.Size)
		}
	}
	if nextLog == m.Log.File {
		missing[wal.FileName(nextLog)] = 0
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("%w: the copy lacks %s", errs.ErrCorrupt, slices.Min(slices.Collect(maps.Keys(missing))))
	}
	return m, nil
}

type installer struct {
	dir      format.Dir
	progress *progress.Sink
	image    Image
	manifest *format.Manifest
}

// refuse returns an error unless a directory with these files is free for a store.
func (i *installer) refuse(names []string) error {
	if slices.Contains(names, format.ManifestName) {
		return fmt.Errorf("cannot restore into %s, which holds a store: %w", i.dir.Path, fs.ErrExist)
	}
	if at := slices.IndexFunc(names, store.IsData); at >= 0 && !slices.Contains(names, format.RestoringName) {
		return fmt.Errorf("cannot restore into %s, where %s looks like a store's file: %w", i.dir.Path, names[at], fs.ErrExist)
	}
	return nil
}

func (i *installer) install(ctx context.Context, fetch Fetch) error {
	if err := i.build(ctx, fetch); err != nil {
		if store.Clear(i.dir) == nil {
			_ = i.dir.Remove(format.RestoringName) // if it stays, it only asks for another restore
		}
		return err
	}
	_ = i.dir.Remove(format.RestoringName) // beside a manifest it is a leftover, which Open clears
	return nil
}

func (i *installer) build(ctx context.Context, fetch Fetch) error {
	if err := vfs.WriteFile(i.dir.FS, i.dir.Join(format.RestoringName), nil); err != nil {
		return err
	}
	if err := store.Clear(i.dir); err != nil {
		return err
	}
	m := i.progress.Start(ctx, "restore", "", i.image.bytes())
	for _, f := range i.image.Files {
		if err := i.copy(f, fetch, m); err != nil {
			return err
		}
	}
	_ = m.Finish(nil)
	if err := i.check(ctx); err != nil {
		return err
	}
	if err := i.forkLog(); err != nil {
		return err
	}
	i.manifest.Store, i.manifest.Origin = rand.Text(), format.Origin{Store: i.manifest.Store, Event: i.image.Event}
	i.manifest.RaiseFloors() // the original may have gone on after the copy was made
	return i.dir.WriteManifest(i.manifest)
}

// forkLog gives the store an active file of its own. Closing marks that file's end.
func (i *installer) forkLog() error {
	log, err := i.dir.Log(i.manifest).Open(wal.Options{}, nil)
	if err != nil {
		return err
	}
	i.manifest.LogSalt = log.Salt(i.manifest.Log.File)
	return errors.Join(log.Fork(), log.Close())
}

func (i *installer) copy(f store.File, fetch Fetch, m *progress.Meter) error {
	out, err := i.dir.Create(f.Name)
	if err != nil {
		return err
	}
	defer out.Abandon()
	if err := fetch(f, fetchedFile{out, f, m}); err != nil {
		return err
	}
	if out.Size() != f.Size {
		return errs.Corrupt("the copy's "+f.Name, out.Size(), "the file is cut short of its %d bytes", f.Size)
	}
	return out.Finish()
}

type fetchedFile struct {
	out   *format.Appender
	file  store.File
	meter *progress.Meter
}

func (f fetchedFile) Write(b []byte) (int, error) {
	if int64(len(b)) > f.file.Size-f.out.Size() {
		return 0, errs.Corrupt("the copy's "+f.file.Name, f.file.Size, "the file is longer than it is listed")
	}
	if err := f.meter.Tick(int64(len(b))); err != nil {
		return 0, err
	}
	return f.out.Write(b)
}

// check also makes sure that the log is whole, since recovery would take damage for a torn tail.
func (i *installer) check(ctx context.Context) error {
	logs, err := i.dir.Log(i.manifest).Read(nil)
	if err != nil {
		return err
	}
	last := logs[len(logs)-1]
	if last.Last != i.image.Event || !slices.Contains(i.image.Files, store.File{Name: last.Name(), Size: last.Size}) {
		return errs.Corrupt(i.dir.Join(last.Name()), last.Size, "the log is good up to event %d, and should end with event %d", last.Last, i.image.Event)
	}
	return verify.Files{Dir: i.dir, Progress: i.progress, Manifest: i.manifest, Logs: logs}.Contents(ctx)
}
