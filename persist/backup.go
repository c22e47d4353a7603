package persist

import (
	"context"
	"io"

	"github.com/worktable/worktable/persist/internal/backup"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
)

// An Image describes a complete copy of a store that has only synced commits.
type Image struct {
	Event    uint64 `json:"event"`    // the last commit in it
	Manifest []byte `json:"manifest"` // the one file whose contents are replaced
	Files    []File `json:"files"`    // the checkpoint's, then the log's
}

// A File is the first Size bytes of one of a store's files. Files only grow, and a store never uses
// a name twice, so a copy of a file's start stays good for any later image of that store.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// Origin is the store that another was restored from, and the last event that they share.
type Origin struct {
	Store string
	Event uint64
}

// A Pin is an image whose files are kept until Release, while writes and compaction go on.
type Pin struct {
	Image
	Store  string // the store's identity: letters and digits, random, and new after a restore
	Origin Origin // zero unless the store was restored

	pinned *store.Pin
}

// Pin syncs the log and returns a pin that has every commit made so far. It copies nothing.
func (s *Store) Pin() (*Pin, error) {
	pinned, err := s.files.Pin()
	if err != nil {
		return nil, err
	}
	image, err := backup.ImageOf(pinned)
	if err != nil {
		pinned.Release()
		return nil, err
	}
	p := &Pin{Store: pinned.Manifest.Store, Origin: Origin(pinned.Manifest.Origin), pinned: pinned}
	p.Event, p.Manifest = image.Event, image.Manifest
	for _, f := range image.Files {
		p.Files = append(p.Files, File(f))
	}
	return p, nil
}

// Release lets the store delete the files that it no longer needs. Close their readers first. Later
// calls do nothing.
func (p *Pin) Release() { p.pinned.Release() }

// A FileReader reads a pinned file. Once the store is closed, it gives ErrClosed.
type FileReader struct {
	*io.SectionReader
	io.Closer
}

// Open opens one of the pin's files.
func (p *Pin) Open(f File) (*FileReader, error) {
	in, file, err := p.pinned.Open(store.File(f))
	if err != nil {
		return nil, err
	}
	return &FileReader{in, file}, nil
}

// Backup writes a copy of the store that has every commit made before the call, while writes go on.
// It checks the files' checksums first, so that a backup that succeeds can be restored.
func (s *Store) Backup(ctx context.Context, w io.Writer) error { return backup.Write(ctx, s.files, w) }

// Restore makes a store in dir from a backup, as Install does. It reads no further than the backup's end.
func Restore(ctx context.Context, r io.Reader, dir string) error {
	return RestoreWith(ctx, r, dir, Options{})
}

// RestoreWith is Restore with the options that Install takes.
func RestoreWith(ctx context.Context, r io.Reader, dir string, opts Options) error {
	image, fetch, err := backup.Read(r)
	if err != nil {
		return err
	}
	return install(ctx, dir, image, fetch, opts)
}

// Install makes a store in dir from an image. It calls fetch for each file in turn, to write the
// file's bytes, and verifies everything before the manifest makes it a store. That store has a new
// identity, and the image as its origin.
//
// A directory that holds a store, or files named like a store's, gives an error that matches
// fs.ErrExist. After an error only new parent directories are left. After a crash Install can be run
// again, and Open refuses a directory that has part of the image. Of the options, it uses FS, Logger
// and Progress.
func Install(ctx context.Context, dir string, image Image, fetch func(File, io.Writer) error, opts Options) error {
	described := backup.Image{Event: image.Event, Manifest: image.Manifest}
	for _, f := range image.Files {
		described.Files = append(described.Files, store.File(f))
	}
	return install(ctx, dir, described, func(f store.File, w io.Writer) error { return fetch(File(f), w) }, opts)
}

func install(ctx context.Context, dir string, image backup.Image, fetch backup.Fetch, opts Options) error {
	config, dir, err := opts.resolve(dir)
	if err != nil {
		return err
	}
	if err := backup.Install(ctx, format.Dir{FS: config.FS, Path: dir}, image, fetch, config.Progress); err != nil {
		return err
	}
	config.Logger.Info("restored store", "dir", dir, "event", image.Event)
	return nil
}
