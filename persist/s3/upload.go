package s3

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/s3/internal/layout"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// transfers is the number of parts on their way at once, each held in memory.
const transfers = 4

// A draft is what the next manifest is going to name. It outlives a failed round, so that none starts over.
type draft struct {
	// parts has those of each local file. Each is in the current manifest, or was uploaded for the
	// next one, or is still to be uploaded.
	parts map[string][]layout.Part

	// Bytes go up only if the store's checksums or those of an earlier upload vouch for them.
	checked persist.Checked
	sound   map[string][]layout.Part // the parts of the last complete upload
}

// forget marks the parts that are gone from the bucket for another upload.
func (d *draft) forget(gone func(layout.Part) bool) {
	for _, parts := range d.parts {
		for i, p := range parts {
			if p.Uploaded() && gone(p) {
				parts[i], d.checked = layout.Part{Size: p.Size}, persist.Checked{}
			}
		}
	}
}

func cloneParts(files map[string][]layout.Part) map[string][]layout.Part {
	clone := make(map[string][]layout.Part, len(files))
	for name, parts := range files {
		clone[name] = slices.Clone(parts)
	}
	return clone
}

// A changedError is damage to local bytes of which the bucket has a good copy.
type changedError struct{ error }

func (e changedError) Unwrap() error { return e.error }

// upload sends the parts that the bucket lacks, for the manifest with a serial, and returns that manifest.
func (w *writer) upload(ctx context.Context, serial uint64) (*layout.Manifest, error) {
	pin, err := w.store.Pin()
	if err != nil {
		return nil, err
	}
	defer pin.Release()
	err = w.uploadPin(ctx, pin, serial)
	// The copy may now be the only good one, so it goes on. Without merges it needs no old byte.
	if changed, ok := errors.AsType[changedError](err); ok && w.damage == nil {
		w.config.Logger.Error("the store is damaged; its copy is not, and goes on", "error", changed)
		w.damage, w.draft.parts = changed, cloneParts(w.draft.sound)
		w.draft.forget(func(p layout.Part) bool { return p.Serial < serial && !w.named[p.Name()] })
		err = w.uploadPin(ctx, pin, serial)
	}
	if err != nil {
		return nil, err
	}
	next := &layout.Manifest{Store: pin.Store, Event: pin.Event, Checkpoint: pin.Manifest}
	for _, f := range pin.Files {
		next.Files = append(next.Files, layout.File{Name: f.Name, Parts: slices.Clone(w.draft.parts[f.Name])})
	}
	return next, nil
}

func (w *writer) uploadPin(ctx context.Context, pin *persist.Pin, serial uint64) error {
	d := &w.draft
	d.forget(func(p layout.Part) bool { return w.isMissing(p.Name()) })
	if _, err := w.store.CheckGrowth(ctx, pin, d.checked); err != nil {
		return err
	}
	files := make(map[string][]layout.Part, len(pin.Files))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, f := range pin.Files {
		kept := d.parts[f.Name]
		if w.damage == nil {
			kept = layout.Unmerged(kept, f.Size)
		}
		parts, offset := layout.Extend(kept, f.Size), int64(0)
		files[f.Name] = parts
		for i, p := range parts {
			if at := offset; !p.Uploaded() {
				group.Go(func() error { return w.uploadPart(groupCtx, pin, f, at, serial, &parts[i]) })
			}
			offset += p.Size
		}
	}
	err := group.Wait()
	d.parts = files
	if err != nil {
		return err
	}
	// An upload can take hours, and damage that came meanwhile must not reach the manifest.
	// Files cannot be read once the database is closed, but by then all parts were.
	if d.checked, err = w.store.CheckGrowth(ctx, pin, d.checked); err != nil && !errors.Is(err, errs.ErrClosed) {
		return err
	}
	d.sound = cloneParts(files)
	return nil
}

func (w *writer) uploadPart(ctx context.Context, pin *persist.Pin, f persist.File, offset int64, serial uint64, part *layout.Part) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	data, err := readRange(pin, f, offset, part.Size)
	if err != nil {
		return err
	}
	start := -offset // of each earlier part, within data
	for _, earlier := range w.draft.sound[f.Name] {
		end := start + earlier.Size
		if start >= 0 && end <= part.Size && !earlier.Holds(data[start:end]) {
			return changedError{errs.Corrupt(f.Name, offset+start, "bytes have changed on the disk since they were copied")}
		}
		start = end
	}
	uploaded, err := w.put(ctx, serial, data)
	if err == nil {
		*part = uploaded
	}
	return err
}

func (w *writer) put(ctx context.Context, serial uint64, data []byte) (layout.Part, error) {
	part := layout.NewPart(serial, data)
	err := w.bucket.Put(ctx, part.Name(), data)
	if err == nil {
		w.uploaded.Add(part.Size)
	}
	return part, err
}

// The place of the close mark in a log file. These are the only synced bytes that ever change.
const logMarkStart, logMarkEnd = 28, 40

// readRange reads from a pinned file. It blanks a log's close mark, which recovery then takes for
// unset, so that a range has the same checksum after a restart.
func readRange(pin *persist.Pin, f persist.File, offset, size int64) ([]byte, error) {
	file, err := pin.Open(f)
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	_, err = file.ReadAt(data, offset)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("reading %s: %w", f.Name, err)
	}
	if _, isLog := wal.ParseFileName(f.Name); isLog && offset == 0 && size >= logMarkEnd {
		clear(data[logMarkStart:logMarkEnd])
	}
	return data, nil
}
