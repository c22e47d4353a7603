// Package frozen shows one state of a store that another process may be writing, as the directory of a
// store that nobody has open.
//
// The writer knows nothing of it. Its files only grow, it uses no name twice, and it deletes a file only
// after a new manifest has let go of it. So it is enough to open all the files of one manifest before any
// is deleted, since an open file stays readable, and to choose where the log ends.
package frozen

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// Take returns a view of the store in a directory. A view of a damaged store has the same damage.
func Take(ctx context.Context, fsys vfs.FS, dir string) (*View, error) {
	first, err := take(ctx, fsys, dir)
	if err != nil {
		return nil, err
	}
	if !first.broken {
		return first.finish()
	}
	// A log that grows while it is read can look damaged: a frame is missing, and then a later one or the
	// next file proves that it was synced. Real damage stops a second reading at the same place. If that gets
	// further, the first had only reached the end of what was written.
	second, err := take(ctx, fsys, dir)
	if err != nil {
		first.Close()
		return nil, err
	}
	if second.broken && len(first.prefix) > 0 && endsBefore(first.prefix, second.prefix) {
		first, second = second, first
		second.broken = false
	}
	first.Close()
	return second.finish()
}

func endsBefore(a, b []wal.File) bool {
	if len(b) == 0 {
		return false
	}
	x, y := a[len(a)-1], b[len(b)-1]
	return cmp.Or(cmp.Compare(x.Number, y.Number), cmp.Compare(x.Size, y.Size)) < 0
}

func take(ctx context.Context, fsys vfs.FS, dir string) (*View, error) {
	v := &View{FS: fsys, dir: format.Dir{FS: fsys, Path: dir}, files: map[string]heldFile{}, logs: map[uint64]*wal.Frozen{}}
	m, err := v.hold(ctx)
	if err == nil && m != nil {
		err = v.readLog(ctx, m)
	}
	if err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// hold opens the files of one manifest and the log after it. Without a manifest it returns nil, and leaves
// it to the opening of the view to say why.
func (v *View) hold(ctx context.Context) (*format.Manifest, error) {
	var err error
	if v.names, err = v.FS.List(v.dir.Path); err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			err = store.AbsentError(v.dir.Path)
		}
		return nil, err
	}
	m, data, err := v.readManifest()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	// The files stay open from one round to the next, so a later round has only the new ones to open.
	for err == nil {
		var whole bool
		if whole, err = v.holdFiles(m); err != nil {
			break
		}
		next, nextData, nextErr := v.readManifest()
		if err = cmp.Or(nextErr, ctx.Err()); err != nil {
			break
		}
		// If the manifest is the same, a file that is missing was not deleted by the writer.
		if bytes.Equal(data, nextData) || whole && next.Store == m.Store && v.holdsLogs(m.Log.File, next.Log.File) {
			v.manifest = data
			return m, nil
		}
		if next.Store != m.Store {
			v.Close()
		}
		m, data = next, nextData
	}
	return nil, err
}

func (v *View) readManifest() (*format.Manifest, []byte, error) {
	path := v.dir.Join(format.ManifestName)
	data, err := vfs.ReadFile(sharedFS{v.FS}, path)
	if err != nil {
		return nil, nil, err
	}
	m, err := format.DecodeManifest(path, data)
	return m, data, err
}

// holdFiles reports whether all the files of the checkpoint could be opened.
func (v *View) holdFiles(m *format.Manifest) (whole bool, err error) {
	whole = true
	for name := range m.Files() {
		whole = v.holdFile(name) && whole
	}
	names, err := v.FS.List(v.dir.Path)
	v.names = slices.DeleteFunc(names, func(name string) bool {
		number, isLog := wal.ParseFileName(name)
		return isLog && (number < m.Log.File || !v.holdFile(name) && errors.Is(v.files[name].err, fs.ErrNotExist))
	})
	return whole, err
}

func (v *View) holdFile(name string) bool {
	if v.files[name].File == nil {
		file, err := v.FS.OpenShared(v.dir.Join(name))
		v.files[name] = heldFile{file, err}
	}
	return v.files[name].err == nil
}

// holdsLogs reports whether the view has a range of log files, so that none was deleted before it got there.
func (v *View) holdsLogs(first, last uint64) bool {
	for number := first; number <= last; number++ {
		if v.files[wal.FileName(number)].File == nil {
			return false
		}
	}
	return true
}

// readLog finds the end of the log. It comes after the manifest, which may rely on commits in the log.
func (v *View) readLog(ctx context.Context, m *format.Manifest) (err error) {
	for name, held := range v.files {
		if number, isLog := wal.ParseFileName(name); isLog && held.err == nil {
			if v.logs[number], err = wal.Freeze(held.File); err != nil {
				return err
			}
			v.files[name] = heldFile{File: v.logs[number]}
		}
	}
	chain := format.Dir{FS: v, Path: v.dir.Path}.Log(m)
	chain.Lends, chain.Splits = true, true
	v.prefix, v.synced, err = chain.Prefix(store.Interruptible(ctx, func(uint64, []wal.Record) error { return nil }))
	if v.broken = errors.Is(err, errs.ErrCorrupt); v.broken {
		return nil
	}
	return err
}

// finish ends the log with the prefix, unless it is damaged.
func (v *View) finish() (*View, error) {
	if v.broken || len(v.prefix) == 0 {
		return v, nil
	}
	last := v.prefix[len(v.prefix)-1]
	v.logs[last.Number].Cut(last.Size)
	v.names = slices.DeleteFunc(v.names, func(name string) bool {
		number, isLog := wal.ParseFileName(name)
		return isLog && number > last.Number
	})
	if err := v.sync(); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// sync makes sure that no crash undoes what the view shows. Nothing in the files tells whether the writer's
// own sync of the last commits, or of the manifest's name, has ended.
func (v *View) sync() error {
	if v.synced {
		return nil
	}
	var err error
	for _, f := range v.prefix {
		err = cmp.Or(err, v.logs[f.Number].Sync())
	}
	if err = cmp.Or(err, v.SyncDir(v.dir.Path)); vfs.IsReadOnly(err) {
		return nil
	}
	return err
}
