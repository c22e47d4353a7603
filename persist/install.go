package persist

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// Install makes a store in dir from an image. It calls fetch for each file in turn, to write the
// file's bytes, and verifies everything before the manifest makes it a store. That store has a new
// identity, and the image as its origin.
//
// A directory that holds a store, or files named like a store's, gives an error that matches
// fs.ErrExist. After an error only new parent directories are left. After a crash Install can be run
// again, and Open refuses a directory that has part of the image. Of the options, it uses FS, Logger
// and Progress.
func Install(ctx context.Context, dir string, image Image, fetch func(File, io.Writer) error, opts Options) error {
	opts, err := opts.complete(dir)
	if err == nil {
		dir, err = anchor(opts.FS, dir)
	}
	if err != nil {
		return err
	}
	manifest, err := image.decode()
	if err != nil {
		return err
	}
	i := &installer{dir: format.Dir{FS: opts.FS, Path: dir}, progress: progressSink{report: opts.Progress}, image: image, manifest: manifest}
	if err := inNewStore(i.dir, i.refuse, func() error { return i.install(ctx, fetch) }); err != nil {
		return err
	}
	opts.Logger.Info("restored store", "dir", dir, "event", image.Event)
	return nil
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
	progress progressSink
	image    Image
	manifest *format.Manifest
}

// refuse returns an error unless a directory with these files is free for a store.
func (i *installer) refuse(names []string) error {
	if slices.Contains(names, format.ManifestName) {
		return fmt.Errorf("cannot restore into %s, which holds a store: %w", i.dir.Path, fs.ErrExist)
	}
	if at := slices.IndexFunc(names, isData); at >= 0 && !slices.Contains(names, format.RestoringName) {
		return fmt.Errorf("cannot restore into %s, where %s looks like a store's file: %w", i.dir.Path, names[at], fs.ErrExist)
	}
	return nil
}

func (i *installer) install(ctx context.Context, fetch func(File, io.Writer) error) error {
	if err := i.build(ctx, fetch); err != nil {
		if clearStore(i.dir) == nil {
			_ = i.dir.Remove(format.RestoringName) // if it stays, it only asks for another restore
		}
		return err
	}
	_ = i.dir.Remove(format.RestoringName) // beside a manifest it is a leftover, which Open clears
	return nil
}

func (i *installer) build(ctx context.Context, fetch func(File, io.Writer) error) error {
	if err := vfs.WriteFile(i.dir.FS, i.dir.Join(format.RestoringName), nil); err != nil {
		return err
	}
	if err := clearStore(i.dir); err != nil {
		return err
	}
	m := i.progress.start(ctx, "restore", "", i.image.bytes())
	for _, f := range i.image.Files {
		if err := i.copy(f, fetch, m); err != nil {
			return err
		}
	}
	_ = m.finish(nil)
	if err := i.verify(ctx); err != nil {
		return err
	}
	// Closing the log marks its end, after which a cut is known for damage.
	log, err := wal.Open(i.dir.FS, i.dir.Path, i.manifest.Log, wal.Options{}, nil)
	if err == nil {
		err = log.Close()
	}
	if err != nil {
		return err
	}
	i.manifest.Store, i.manifest.Origin = rand.Text(), format.Origin{Store: i.manifest.Store, Event: i.image.Event}
	return i.dir.WriteManifest(i.manifest)
}

func (i *installer) copy(f File, fetch func(File, io.Writer) error, m *meter) error {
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
	file  File
	meter *meter
}

func (f fetchedFile) Write(b []byte) (int, error) {
	if int64(len(b)) > f.file.Size-f.out.Size() {
		return 0, errs.Corrupt("the copy's "+f.file.Name, f.file.Size, "the file is longer than it is listed")
	}
	if err := f.meter.tick(int64(len(b))); err != nil {
		return 0, err
	}
	return f.out.Write(b)
}

// verify also makes sure that the log is whole, since recovery would take damage for a torn tail.
func (i *installer) verify(ctx context.Context) error {
	logs, err := wal.Read(i.dir.FS, i.dir.Path, i.manifest.Log, nil)
	if err != nil {
		return err
	}
	last := logs[len(logs)-1]
	if last.Last != i.image.Event || !slices.Contains(i.image.Files, File{last.Name(), last.Size}) {
		return errs.Corrupt(i.dir.Join(last.Name()), last.Size, "the log is good up to event %d, and should end with event %d", last.Last, i.image.Event)
	}
	return checker{i.dir, &i.progress, i.manifest, logs}.check(ctx, true)
}
