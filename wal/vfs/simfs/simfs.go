// Package simfs is an in-memory vfs.FS that crashes and fails on demand.
//
// It keeps what is synced apart from what is only cached. PowerCut gives the file system that a
// machine might boot into: each unsynced write is kept, dropped or torn on its own, and any subset
// of a directory's unsynced changes survives. Kill gives the one that a new process would see. Both
// make a copy, so a Hook can take one before every step of a single run.
//
// As on Linux, a failed sync leaves bytes readable that no later sync stores. As on Windows, an open
// file cannot be removed, renamed or replaced, unless it is shared. All chance comes from seeds.
package simfs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// The errors that the file system gives on demand.
var (
	ErrIO      error = syscall.EIO
	ErrFull    error = syscall.ENOSPC
	ErrCrashed       = errors.New("simulated crash")
)

var errInUse = errors.New("file is open")

// Op is a kind of call.
type Op string

// The calls that count as steps. Size and Close do not.
const (
	Open     Op = "open"
	Read     Op = "read"
	List     Op = "list"
	Lock     Op = "lock"
	Create   Op = "create"
	Write    Op = "write"
	Allocate Op = "allocate"
	Truncate Op = "truncate"
	Sync     Op = "sync"
	Rename   Op = "rename"
	Remove   Op = "remove"
	Mkdir    Op = "mkdir"
	SyncDir  Op = "syncdir"
)

// Mutates reports whether the call can change what a crash leaves.
func (op Op) Mutates() bool { return op != Open && op != Read && op != List && op != Lock }

// Call is one step.
type Call struct {
	Step int // from 1
	Op   Op
	Name string // for Rename, the new one
}

func (c Call) String() string { return fmt.Sprintf("step %d (%s %s)", c.Step, c.Op, c.Name) }

// Hook runs before each step with no lock held, so it may block, or call PowerCut or Kill. An error
// fails the call: a write then stores the first half of its bytes, a sync stores some of what was
// unsynced and forgets the rest, and any other call does nothing.
type Hook func(Call) error

// FS is a simulated file system. It starts with an empty root, which both "/" and "." name.
type FS struct {
	mu       sync.Mutex
	root     *node
	rng      *rand.Rand
	hook     Hook
	steps    int
	open     int
	capacity int64 // 0 for no limit
	refusals int
}

var _ vfs.FS = (*FS)(nil)

// New returns an empty file system. The seed decides what failed syncs store.
func New(seed uint64) *FS { return &FS{root: newDir(), rng: newRand(seed)} }

func newRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0x51f5)) }

// SetHook replaces the hook; nil removes it.
func (f *FS) SetHook(hook Hook) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
}

// FailAt sets a hook that fails one step with err.
func (f *FS) FailAt(step int, err error) {
	f.SetHook(func(c Call) error {
		if c.Step == step {
			return err
		}
		return nil
	})
}

// CrashAt sets a hook that stops the process at a step: it and all later ones give ErrCrashed and,
// but for half of a write at that step, do nothing. Go on with PowerCut or Kill.
func (f *FS) CrashAt(step int) {
	f.SetHook(func(c Call) error {
		switch {
		case c.Step < step:
			return nil
		case c.Step == step && c.Op == Write:
			return fmt.Errorf("%w during a write", ErrCrashed)
		}
		return ErrCrashed
	})
}

// SetFree limits the total size of the files to what it is now and so many bytes more. A call that would
// pass that does nothing, and gives ErrFull. Copies have no limit.
func (f *FS) SetFree(bytes int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.capacity = f.root.bytes() + bytes
}

// checkRoom needs mu.
func (f *FS) checkRoom(n *node, length int64) error {
	if more := length - int64(len(n.data)); f.capacity > 0 && more > 0 && f.root.bytes()+more > f.capacity {
		f.refusals++
		return ErrFull
	}
	return nil
}

// Refusals returns how many calls the limit of SetFree has refused.
func (f *FS) Refusals() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.refusals
}

// Steps returns the number of steps so far.
func (f *FS) Steps() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.steps
}

// OpenFiles returns the number of files and locks that are not closed.
func (f *FS) OpenFiles() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.open
}

// step runs one call: do under the lock, or else failed, if not nil, when the hook fails the call.
func (f *FS) step(op Op, name string, do func() error, failed func()) error {
	f.mu.Lock()
	f.steps++
	call, hook := Call{f.steps, op, name}, f.hook
	f.mu.Unlock()
	var err error
	if hook != nil {
		err = hook(call)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		err = do()
	} else if failed != nil && err != ErrCrashed { //nolint:errorlint // wrapped, it is a call that had begun
		failed()
	}
	if err != nil {
		return &fs.PathError{Op: string(op), Path: name, Err: err}
	}
	return nil
}

func (f *FS) find(name string) (*node, error) {
	n := f.root
	name = filepath.Clean(name[len(filepath.VolumeName(name)):]) // every drive of Windows is the one root
	for part := range strings.SplitSeq(filepath.ToSlash(name), "/") {
		if part == "" || part == "." {
			continue
		}
		if !n.isDir() {
			return nil, syscall.ENOTDIR
		}
		n = n.entries[part]
		if n == nil {
			return nil, fs.ErrNotExist
		}
	}
	return n, nil
}

func (f *FS) findDir(name string) (*node, error) {
	n, err := f.find(name)
	if err == nil && !n.isDir() {
		return nil, syscall.ENOTDIR
	}
	return n, err
}

// parent returns the directory of a name, and the name's last element.
func (f *FS) parent(name string) (*node, string, error) {
	name = filepath.Clean(name)
	dir, err := f.findDir(filepath.Dir(name))
	return dir, filepath.Base(name), err
}

func (f *FS) findOrCreate(name string) (*node, error) {
	dir, base, err := f.parent(name)
	if err != nil {
		return nil, err
	}
	if dir.entries[base] == nil {
		dir.relink(link{add: base, node: &node{}})
	}
	return dir.entries[base], nil
}

// Open implements vfs.FS.
func (f *FS) Open(name string) (vfs.File, error) { return f.openFile(Open, name, false, f.find) }

// OpenShared implements vfs.FS.
func (f *FS) OpenShared(name string) (opened vfs.File, err error) {
	err = f.step(Open, name, func() error {
		n, err := f.find(name)
		if err == nil {
			f.open++
			opened = &file{fs: f, node: n, name: name, shared: true}
		}
		return err
	}, nil)
	return opened, err
}

// OpenWrite implements vfs.FS.
func (f *FS) OpenWrite(name string) (vfs.File, error) { return f.openFile(Open, name, true, f.find) }

// Create implements vfs.FS.
func (f *FS) Create(name string) (vfs.File, error) {
	return f.openFile(Create, name, true, f.findOrCreate)
}

func (f *FS) openFile(op Op, name string, writable bool, find func(string) (*node, error)) (opened vfs.File, err error) {
	err = f.step(op, name, func() error {
		n, err := find(name)
		if err != nil {
			return err
		}
		if n.isDir() {
			return syscall.EISDIR
		}
		if op == Create && len(n.data) > 0 {
			n.edit(edit{truncate: true})
		}
		n.handles++
		f.open++
		opened = &file{fs: f, node: n, name: name, writable: writable}
		return nil
	}, nil)
	return opened, err
}

// Rename implements vfs.FS.
func (f *FS) Rename(from, to string) error {
	return f.step(Rename, to, func() error {
		dir, base, err := f.parent(from)
		if err != nil {
			return err
		}
		if filepath.Dir(filepath.Clean(from)) != filepath.Dir(filepath.Clean(to)) {
			return syscall.EXDEV
		}
		source, target := dir.entries[base], dir.entries[filepath.Base(to)]
		switch {
		case source == nil:
			return fs.ErrNotExist
		case target != nil && target.isDir():
			return fs.ErrExist
		case source.handles > 0 || target != nil && target.handles > 0:
			return errInUse
		}
		dir.relink(link{remove: base, add: filepath.Base(to), node: source})
		return nil
	}, nil)
}

// Remove implements vfs.FS.
func (f *FS) Remove(name string) error {
	return f.step(Remove, name, func() error {
		dir, base, err := f.parent(name)
		if err != nil {
			return err
		}
		switch n := dir.entries[base]; {
		case n == nil:
			return fs.ErrNotExist
		case len(n.entries) > 0:
			return syscall.ENOTEMPTY
		case n.handles > 0:
			return errInUse
		}
		dir.relink(link{remove: base})
		return nil
	}, nil)
}

// Mkdir implements vfs.FS.
func (f *FS) Mkdir(name string) error {
	return f.step(Mkdir, name, func() error {
		if _, err := f.find(name); err == nil {
			return fs.ErrExist
		}
		dir, base, err := f.parent(name)
		if err == nil {
			dir.relink(link{add: base, node: newDir()})
		}
		return err
	}, nil)
}

// List implements vfs.FS.
func (f *FS) List(name string) (names []string, err error) {
	err = f.step(List, name, func() error {
		dir, err := f.findDir(name)
		if err == nil {
			names = slices.Sorted(maps.Keys(dir.entries))
		}
		return err
	}, nil)
	return names, err
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(name string) error {
	return f.step(SyncDir, name, func() error {
		dir, err := f.findDir(name)
		if err == nil {
			dir.storedEntries, dir.links = maps.Clone(dir.entries), nil
		}
		return err
	}, nil)
}

// Lock implements vfs.FS.
func (f *FS) Lock(name string, readOnly bool) (held vfs.Lock, err error) {
	err = f.step(Lock, name, func() error {
		dir, err := f.findDir(name)
		if err != nil {
			return err
		}
		n := dir.entries[vfs.LockName]
		if n == nil {
			n = new(node)
			if !readOnly {
				dir.relink(link{add: vfs.LockName, node: n})
			}
		}
		if n.lockedForWrite || n.locks > 0 && !readOnly {
			return errs.ErrLocked
		}
		n.lockedForWrite = !readOnly
		n.locks++
		n.handles++
		f.open++
		held = heldLock{&file{fs: f, node: n, name: name, lock: true}}
		return nil
	}, nil)
	return held, err
}

type heldLock struct{ *file }

// Discard implements vfs.Lock. Remove spares a file that another has locked.
func (l heldLock) Discard() error {
	return errors.Join(l.Close(), l.fs.Remove(filepath.Join(l.name, vfs.LockName)))
}
