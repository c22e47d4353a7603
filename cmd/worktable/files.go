package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// standardStream, as a file's name, means standard input or output.
const standardStream = "-"

// options opens an existing store, so that a mistyped path never becomes a new one.
func (t *terminal) options() persist.Options {
	return persist.Options{MustExist: true, Progress: t.meter.show}
}

// frozen gives read the options that open one state of a store, read-only, even if a program is using it.
func (t *terminal) frozen(ctx context.Context, dir string, read func(persist.Options) error) error {
	return persist.WithFrozen(ctx, dir, t.options(), read)
}

// reading runs work on a store that it cannot change.
func (t *terminal) reading(ctx context.Context, dir string, work func(*persist.Store) error) error {
	return t.frozen(ctx, dir, func(opts persist.Options) error { return withStore(ctx, dir, opts, work) })
}

func (t *terminal) writing(ctx context.Context, dir string, work func(*persist.Store) error) error {
	return withStore(ctx, dir, t.options(), work)
}

// changeNames first tries a change on a store that it cannot change. Opening one for writing upgrades its
// format, which a mistyped name should not do.
func (t *terminal) changeNames(ctx context.Context, dir string, change func(*persist.Store) error) error {
	if err := t.reading(ctx, dir, change); !errors.Is(err, errs.ErrReadOnly) {
		return err
	}
	return t.writing(ctx, dir, change)
}

func withStore(ctx context.Context, dir string, opts persist.Options, work func(*persist.Store) error) error {
	store, err := persist.Open(ctx, dir, nil, opts)
	if err != nil {
		return err
	}
	return errors.Join(work(store), store.Close())
}

// output gives write standard output or a new file, which is synced, or removed if anything fails.
func (t *terminal) output(name, store string, write func(io.Writer) error) error {
	if name == standardStream {
		return buffered(t.out, write)
	}
	if err := refuseInside(name, store); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := cmp.Or(buffered(file, write), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return vfs.OS.SyncDir(filepath.Dir(name))
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	return cmp.Or(write(buffer), buffer.Flush())
}

// refuseInside keeps a command that only reads a store from putting its output there.
func refuseInside(name, store string) error {
	storeDir, err := os.Stat(store)
	if err != nil {
		return nil // opening the store will say what is wrong
	}
	for dir := filepath.Clean(name); dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if parent, err := os.Stat(dir); err == nil {
			if os.SameFile(parent, storeDir) {
				return fmt.Errorf("%s is inside the store; choose a place outside %s", name, store)
			}
			break
		}
	}
	return nil
}

// storedPlans returns the descriptions of a store's tables.
func storedPlans(ctx context.Context, dir string, opts persist.Options) (plans []*keyplan.Plan, err error) {
	err = withStore(ctx, dir, opts, func(store *persist.Store) error {
		plans = store.Tables()
		return nil
	})
	return plans, err
}
