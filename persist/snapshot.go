package persist

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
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

// A Snapshot is an image whose files are kept until Release, while writes and compaction go on.
type Snapshot struct {
	Image
	Store  string // the store's identity: letters and digits, random, and new after a restore
	Origin Origin // zero unless the store was restored

	store    *Store
	manifest *format.Manifest
	logs     []wal.File
	release  sync.Once
}

// Pin syncs the log and returns a snapshot that has every commit made so far. It copies nothing.
func (s *Store) Pin() (*Snapshot, error) {
	select {
	case <-s.closing:
		return nil, s.errClosed()
	default:
	}
	if s.log != nil {
		if err := s.log.Sync(); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	p := &Snapshot{Store: s.manifest.Store, Origin: Origin(s.manifest.Origin), store: s, manifest: s.manifest, logs: s.unfolded()}
	for name, size := range p.manifest.Files() {
		p.Files = append(p.Files, File{name, size})
	}
	for _, f := range p.logs {
		p.Files, p.Event = append(p.Files, File{f.Name(), f.Size}), f.Last
	}
	for _, f := range p.Files {
		s.pins[f.Name]++
	}
	s.mu.Unlock()

	var err error
	if p.Manifest, err = p.manifest.Encode(); err != nil {
		p.Release()
		return nil, err
	}
	return p, nil
}

// withSnapshot runs read on a pinned snapshot, with a context that also ends with Close.
func (s *Store) withSnapshot(ctx context.Context, read func(context.Context, *Snapshot) error) error {
	p, err := s.Pin()
	if err != nil {
		return err
	}
	defer p.Release()
	ctx = s.untilClose(ctx)
	if err = read(ctx, p); err != nil && ctx.Err() != nil {
		return ctx.Err() // after Close, what looks like damage may be the log's close mark, or another process's work
	}
	return err
}

// Release lets the store delete the files that it no longer needs. Close their readers first. Later
// calls do nothing.
func (p *Snapshot) Release() {
	p.release.Do(func() {
		s := p.store
		s.mu.Lock()
		for _, f := range p.Files {
			if s.pins[f.Name]--; s.pins[f.Name] == 0 {
				delete(s.pins, f.Name)
			}
		}
		s.mu.Unlock()
		s.reclaim()
	})
}

// A FileReader reads a pinned file. Once the store is closed, it gives ErrClosed.
type FileReader struct {
	*io.SectionReader
	io.Closer
}

// Open opens one of the snapshot's files.
func (p *Snapshot) Open(f File) (*FileReader, error) {
	if !slices.Contains(p.Files, f) {
		return nil, fmt.Errorf("%s of %d bytes is not in the snapshot", f.Name, f.Size)
	}
	path := p.store.dir.Join(f.Name)
	file, err := p.store.dir.FS.Open(path)
	if err != nil {
		return nil, err
	}
	return &FileReader{io.NewSectionReader(pinnedFile{p.store, file, path}, 0, f.Size), file}, nil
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
