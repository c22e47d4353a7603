package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// Open locks a directory and reads or creates its manifest. The caller calls OpenLog next, and has
// the job lock until it shares the store.
func Open(path string, config Config) (*Store, error) {
	s := &Store{
		Config: config, jobLock: make(chan struct{}, 1), closing: make(chan struct{}),
		pins: map[string]int{}, obsolete: map[string]int64{}, untidy: !config.ReadOnly,
	}
	if !config.MustExist {
		if _, err := vfs.MkdirAll(config.FS, path); err != nil {
			return nil, err
		}
	}
	var err error
	s.Dir, s.root, err = Enter(config.FS, path)
	if err != nil {
		return nil, err
	}
	s.Dir.Written, s.opened = &s.written, time.Now()
	if err := s.acquire(); err != nil {
		return nil, errors.Join(err, s.root.Close())
	}
	return s, nil
}

// Anchor returns a path to dir that does not depend on the working directory. The program may move
// while the directory is being made or removed. The path is clean, or
// with ".." after a link the directory that is listed would not be the one that files are joined to.
func Anchor(fsys vfs.FS, dir string) (string, error) {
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

func (s *Store) acquire() error {
	fsys, dir := s.Dir.FS, s.Dir.Path
	names, err := fsys.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return AbsentError(dir)
	}
	// Locking makes a file, which a directory that is going to be refused should not get.
	if err == nil && !slices.Contains(names, vfs.LockName) && !slices.Contains(names, format.ManifestName) {
		err = s.mayCreate(names)
	}
	if err != nil {
		return err
	}
	s.lock, err = fsys.Lock(dir, s.ReadOnly)
	if err != nil {
		return err
	}
	s.manifest, err = s.Dir.ReadManifest()
	if errors.Is(err, fs.ErrNotExist) {
		err = s.create()
	}
	if err == nil {
		err = s.noticeLosses()
	}
	if err != nil {
		return errors.Join(err, s.lock.Close())
	}
	s.NextFile = s.manifest.NextFile
	s.Dir.Lineage = cmp.Or(s.manifest.Lineage, format.NewLineage(s.NextFile))
	return nil
}

// AbsentError is a directory that holds no store.
type AbsentError string

func (e AbsentError) Error() string   { return "there is no store in " + string(e) }
func (e AbsentError) Unwrap() []error { return []error{fs.ErrNotExist, errs.ErrNotFound} }

// IsData reports whether a file has the name of a store's log or checkpoint file.
func IsData(name string) bool {
	_, _, numbered := format.ParseName(name)
	_, log := wal.ParseFileName(name)
	return numbered || log
}

// FirstPosition is where the log of a new store starts.
var FirstPosition = wal.Position{File: 1}

// mayCreate decides whether a directory with these files, and no manifest, can become a store.
func (s *Store) mayCreate(names []string) error {
	path := s.Dir.Join(format.ManifestName)
	if slices.Contains(names, format.RestoringName) {
		return errs.Corrupt(path, 0, "the manifest is missing, since a restore was cut short; restore again")
	}
	// A staged manifest beside the first log is a creation that was cut short; wal.Create makes sure.
	staged := slices.Contains(names, format.NextManifestName)
	for _, name := range names {
		if IsData(name) && (!staged || name != wal.FileName(FirstPosition.File)) {
			return errs.Corrupt(path, 0, "the manifest is missing, though %s looks like a store's file", name)
		}
	}
	if s.MustExist {
		return AbsentError(s.Dir.Path)
	}
	return nil
}

func (s *Store) create() error {
	names, err := s.Dir.FS.List(s.Dir.Path)
	if err == nil {
		err = s.mayCreate(names)
	}
	if err != nil {
		return err
	}
	s.manifest = &format.Manifest{
		Format: format.Version, Store: rand.Text(), Lineage: format.NewLineage(1),
		Log: FirstPosition, LogSalt: wal.NewSalt(), NextFile: 1,
	}
	if err := s.Dir.StageManifest(s.manifest); err != nil {
		return err
	}
	if err := s.Dir.Log(s.manifest).Create(); err != nil {
		return err
	}
	return s.Dir.SwitchManifest()
}
