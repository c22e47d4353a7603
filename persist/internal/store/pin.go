package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// A File is the first Size bytes of one of a store's files. Files only grow, and a store never uses
// a name twice, so a copy of a file's start stays good for any later image of that store.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// A Pin is a manifest and the synced log after it, whose files are kept until Release.
type Pin struct {
	Manifest *format.Manifest
	Logs     []wal.File
	Files    []File // the checkpoint's, then the log's
	Event    uint64 // the last commit in it

	store   *Store
	release sync.Once
}

// Pin syncs the log and returns a pin that has every commit made so far. It copies nothing.
func (s *Store) Pin() (*Pin, error) {
	select {
	case <-s.closing:
		return nil, s.errClosed()
	default:
	}
	s.pinning.RLock()
	defer s.pinning.RUnlock()
	if s.Log != nil {
		if err := s.Log.Sync(); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	p := &Pin{store: s, Manifest: s.manifest, Logs: s.tailFiles()}
	for name, size := range p.Manifest.Files() {
		p.Files = append(p.Files, File{name, size})
	}
	for _, f := range p.Logs {
		p.Files, p.Event = append(p.Files, File{f.Name(), f.Size}), f.Last
	}
	for _, f := range p.Files {
		s.pins[f.Name]++
	}
	s.mu.Unlock()
	return p, nil
}

// WithPin runs read on a pin, with a context that also ends with Close.
func (s *Store) WithPin(ctx context.Context, read func(context.Context, *Pin) error) error {
	if err := s.Callbacks.RefuseInside(); err != nil {
		return err
	}
	p, err := s.Pin()
	if err != nil {
		return err
	}
	defer p.Release()
	ctx = s.UntilClose(ctx)
	err = read(ctx, p)
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // after Close, what looks like damage may be the log's close mark, or another process's work
	}
	return err
}

// Release lets the store delete the files that it no longer needs. Close their readers first. Later
// calls do nothing.
func (p *Pin) Release() {
	p.release.Do(func() { p.store.unpin(p.Files) })
}

func (s *Store) unpin(files []File) {
	s.mu.Lock()
	for _, f := range files {
		s.pins[f.Name]--
		if s.pins[f.Name] == 0 {
			delete(s.pins, f.Name)
		}
	}
	s.mu.Unlock()
	s.reclaim()
}

// WithFiles is WithPin for a short read of a few files, and syncs nothing. choose gets the
// manifest and the synced log under a lock, so it must be quick. Its files are kept while read runs.
func (s *Store) WithFiles(ctx context.Context, choose func(*format.Manifest, []wal.File) []File, read func(context.Context) error) error {
	ctx = s.UntilClose(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	files := choose(s.manifest, s.tailFiles())
	for _, f := range files {
		s.pins[f.Name]++
	}
	s.mu.Unlock()
	defer s.unpin(files)
	if err := read(ctx); err != nil {
		return cmp.Or(ctx.Err(), err) // as in WithPin
	}
	return nil
}

// Open opens one of the pin's files. Once the store is closed, reading gives ErrClosed.
func (p *Pin) Open(f File) (*io.SectionReader, io.Closer, error) {
	if !slices.Contains(p.Files, f) {
		return nil, nil, fmt.Errorf("%s of %d bytes is not in the pin", f.Name, f.Size)
	}
	path := p.store.Dir.Join(f.Name)
	file, err := p.store.Dir.FS.Open(path)
	if err != nil {
		return nil, nil, cmp.Or(p.store.UntilClose(context.Background()).Err(), err)
	}
	return io.NewSectionReader(pinnedFile{p.store, file, path}, 0, f.Size), file, nil
}

type pinnedFile struct {
	store *Store
	file  vfs.File
	path  string
}

// ReadAt excludes Close, which marks the log's header with a length that a copy may not reach.
func (f pinnedFile) ReadAt(b []byte, offset int64) (int, error) {
	f.store.guard.RLock()
	defer f.store.guard.RUnlock()
	if f.store.closed {
		return 0, f.store.errClosed()
	}
	n, err := f.file.ReadAt(b, offset)
	if errors.Is(err, io.EOF) && n < len(b) {
		err = errs.Corrupt(f.path, offset+int64(n), "the file is cut short")
	}
	return n, err
}

// WithTail is WithPin for a reader that needs what the log adds to the tables.
func (s *Store) WithTail(ctx context.Context, read func(context.Context, *Pin, *table.Tail) error) error {
	return s.WithPin(ctx, func(ctx context.Context, p *Pin) error {
		tail := table.NewTail(s.Dir.Path, p.Manifest)
		if err := ReadLog(ctx, s.Dir, p.Manifest, p.Logs, tail.Visit); err != nil {
			return err
		}
		return read(ctx, p, tail)
	})
}
