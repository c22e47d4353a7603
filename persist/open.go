package persist

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// Open creates or recovers the store in dir, brings the stored tables in line with the declared
// ones, and loads those. tables includes the memory-only ones, and may be empty. Without a store,
// MustExist and ReadOnly give an error that matches fs.ErrNotExist and errs.ErrNotFound.
func Open(ctx context.Context, dir string, tables []Table, opts Options) (*Store, error) {
	opts, err := opts.complete(dir)
	if err == nil {
		dir, err = anchor(opts.FS, dir)
	}
	if err == nil {
		err = errors.Join(ctx.Err(), checkDeclared(tables))
	}
	if err != nil {
		return nil, err
	}
	s := &Store{
		opts: opts, declared: tables, ids: make([]uint32, len(tables)), progress: progressSink{report: opts.Progress},
		lane: make(chan struct{}, 1), wake: make(chan struct{}, 1), closing: make(chan struct{}),
		pins: map[string]int{}, obsolete: map[string]int64{}, untidy: !opts.ReadOnly,
	}
	s.ceiling.Store(mergeCeiling)
	s.dir = format.Dir{FS: opts.FS, Path: dir, Written: &s.written}
	if err := s.acquire(); err != nil {
		return nil, err
	}
	opened := false
	defer func() {
		if !opened { // also when a migration panics
			_ = s.release() // the reason for giving up says more
		}
	}()
	start := time.Now()
	if err := s.recover(ctx); err != nil {
		return nil, err
	}
	opened = true
	stats := s.Stats()
	opts.Logger.Info("opened store", "dir", dir, "event", stats.LastEvent, "log_bytes", stats.LogBytes, "took", time.Since(start))
	s.startLane()
	return s, nil
}

// complete checks the options and fills in the defaults.
func (o Options) complete(dir string) (Options, error) {
	switch {
	case dir == "":
		return o, errors.New(`the store's directory is empty; write "." for the current one`)
	case o.SyncInterval < 0:
		return o, fmt.Errorf("the sync interval %v is negative", o.SyncInterval)
	case o.CheckpointBytes < 0:
		return o, fmt.Errorf("the checkpoint size %d is negative", o.CheckpointBytes)
	}
	if o.FS == nil {
		o.FS = vfs.OS
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	o.MustExist = o.MustExist || o.ReadOnly
	return o, nil
}

// anchor returns a path to dir that does not depend on the working directory. Files are reached by
// path for as long as the store is open, and the program may move meanwhile. The path is clean, or
// with ".." after a link the directory that is listed would not be the one that files are joined to.
func anchor(fsys vfs.FS, dir string) (string, error) {
	switch {
	case fsys != vfs.OS:
		return filepath.Clean(dir), nil
	case filepath.VolumeName(dir) != "" || os.IsPathSeparator(dir[0]):
		return filepath.Abs(dir)
	}
	// os.Getwd may give a path through a symbolic link, from which ".." leads somewhere else.
	working, err := syscall.Getwd()
	if err != nil {
		return "", fmt.Errorf("finding the working directory for %s: %w", dir, err)
	}
	return filepath.Join(working, dir), nil
}

// checkDeclared refuses, before any file is made, tables that could not be stored.
func checkDeclared(tables []Table) error {
	stored, names := len(tables) == 0, map[string]bool{}
	for _, t := range tables {
		name := t.Plan.Table.Name
		if names[name] {
			return fmt.Errorf("%w: two tables are named %s", errs.ErrSchema, name)
		}
		stored, names[name] = stored || t.Plan.Table.Persist, true
	}
	if !stored {
		return fmt.Errorf("%w: no table would be stored; add persist to a pk tag, or use NewDB for a database in memory", errs.ErrSchema)
	}
	return nil
}

// acquire locks the directory and reads or creates its manifest.
func (s *Store) acquire() error {
	fsys, dir := s.dir.FS, s.dir.Path
	if !s.opts.MustExist {
		if _, err := vfs.MkdirAll(fsys, dir); err != nil {
			return err
		}
	}
	names, err := fsys.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return absentError(dir)
	}
	// Locking makes a file, which a directory that is going to be refused should not get.
	if err == nil && !slices.Contains(names, vfs.LockName) && !slices.Contains(names, format.ManifestName) {
		err = s.mayCreate(names)
	}
	if err != nil {
		return err
	}
	if s.lock, err = fsys.Lock(dir, s.opts.ReadOnly); err != nil {
		return err
	}
	if s.manifest, err = s.dir.ReadManifest(); errors.Is(err, fs.ErrNotExist) {
		err = s.create()
	}
	if err != nil {
		return errors.Join(err, s.lock.Close())
	}
	s.nextFile = s.manifest.NextFile
	s.retune()
	return nil
}

// absentError is a directory that holds no store.
type absentError string

func (e absentError) Error() string   { return "there is no store in " + string(e) }
func (e absentError) Unwrap() []error { return []error{fs.ErrNotExist, errs.ErrNotFound} }

// isData reports whether a file has the name of a store's log or checkpoint file.
func isData(name string) bool {
	_, _, numbered := format.ParseName(name)
	_, log := wal.ParseFileName(name)
	return numbered || log
}

var firstPosition = wal.Position{File: 1}

// mayCreate decides whether a directory with these files, and no manifest, can become a store.
func (s *Store) mayCreate(names []string) error {
	path := s.dir.Join(format.ManifestName)
	if slices.Contains(names, format.RestoringName) {
		return errs.Corrupt(path, 0, "the manifest is missing, since a restore was cut short; restore again")
	}
	// A staged manifest beside the first log is a creation that was cut short; wal.Create makes sure.
	staged := slices.Contains(names, format.NextManifestName)
	for _, name := range names {
		if isData(name) && (!staged || name != wal.FileName(firstPosition.File)) {
			return errs.Corrupt(path, 0, "the manifest is missing, though %s looks like a store's file", name)
		}
	}
	if s.opts.MustExist {
		return absentError(s.dir.Path)
	}
	return nil
}

func (s *Store) create() error {
	names, err := s.dir.FS.List(s.dir.Path)
	if err == nil {
		err = s.mayCreate(names)
	}
	if err != nil {
		return err
	}
	s.manifest = &format.Manifest{Store: rand.Text(), Log: firstPosition, NextFile: 1}
	if err := s.dir.StageManifest(s.manifest); err != nil {
		return err
	}
	if err := wal.Create(s.dir.FS, s.dir.Path, firstPosition); err != nil {
		return err
	}
	return s.dir.SwitchManifest()
}

// recover runs before anything else can reach the store, and so has the lane to itself.
func (s *Store) recover(ctx context.Context) error {
	if err := s.replay(ctx); err != nil {
		return err
	}
	stored, err := s.reconcile(ctx)
	if err != nil {
		return err
	}
	for i, t := range stored {
		if err := s.load(ctx, i, t); err != nil {
			return err
		}
	}
	s.tail = nil
	// This comes last, so that a store that turns out to be damaged keeps all its files, unless its
	// schema was changed above.
	return s.attempt(func() error { return nil })
}

func (s *Store) replay(ctx context.Context) (err error) {
	s.tail = table.NewTail(s.dir.Path, s.manifest)
	visit := interruptible(ctx, func(event uint64, records []wal.Record) error {
		for i := range records {
			if records[i].Op == wal.Remove {
				s.removals.add(records[i].Table)
			}
		}
		return s.tail.Visit(event, records)
	})
	if s.opts.ReadOnly {
		s.logFiles, err = wal.Read(s.dir.FS, s.dir.Path, s.manifest.Log, visit)
		return err
	}
	opts := wal.Options{SyncInterval: s.opts.SyncInterval, Wrote: s.logGrew, Removed: s.removals.add}
	s.log, err = wal.Open(s.dir.FS, s.dir.Path, s.manifest.Log, opts, visit)
	return err
}

// interruptible makes a replay end with its context.
func interruptible(ctx context.Context, visit wal.Visit) wal.Visit {
	return func(event uint64, records []wal.Record) error {
		if event%256 == 0 || len(records) > 1 {
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return visit(event, records)
	}
}

// load hands a stored table, or an empty one if t is nil, to the declared table at position i.
func (s *Store) load(ctx context.Context, i int, t *format.Table) error {
	declared := s.declared[i]
	if t != nil {
		s.ids[i] = t.ID
	}
	if declared.Loader == nil || !declared.Plan.Table.Persist {
		return nil
	}
	if t == nil {
		declared.Loader.Begin(0, 0)
		return nil
	}
	workers := runtime.GOMAXPROCS(0)
	if s.opts.Tuning.Manual {
		workers = 1
	}
	changes := s.tail.Of(t.ID)
	m := s.progress.start(ctx, "load", t.Schema.Name, table.LoadUnits(t, changes))
	return m.finish(s.reader(m).Load(t, changes, declared.Loader, workers))
}
