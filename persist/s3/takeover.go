package s3

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/s3/internal/bucket"
	"github.com/worktable/worktable/persist/s3/internal/layout"
	"github.com/worktable/worktable/wal/errs"
)

// readManifest returns the bucket's manifest and its version, which a damaged one has too.
func readManifest(ctx context.Context, b *bucket.Bucket) (m *layout.Manifest, version string, err error) {
	data, version, err := b.Get(ctx, layout.ManifestName, layout.MaxManifest)
	if err != nil {
		return nil, "", err
	}
	m, err = layout.Decode(b.String()+layout.ManifestName, data)
	return m, version, err
}

// refresh reads the bucket's manifest, and returns nil once this writer may build on it.
func (w *writer) refresh(ctx context.Context) error {
	m, version, err := readManifest(ctx, w.bucket)
	switch {
	case errors.Is(err, bucket.ErrMissing), errors.Is(err, errs.ErrCorrupt) && w.config.Replace && !w.owner:
		return w.startAfresh(ctx, version)
	case err != nil:
		return err
	case m.Writer == w.id:
		if version != w.version { // a swap worked, and its answer was lost
			w.adopt(m, version)
		}
		return nil
	case w.owner:
		return w.conflict("another writer has taken it over")
	}
	w.draft = draft{}
	if !w.config.Replace {
		if err := w.inherit(ctx, m); err != nil {
			return err
		}
	}
	// Signing the copy as it is stops the former writer now, and not only after a long upload.
	w.adopt(m, version)
	w.unswept = true
	return w.advance(ctx, *m)
}

// startAfresh claims a prefix without a usable manifest, so that the lease covers the first upload too.
// Serials go on above those of any parts that lie there, so that these are seen to be garbage.
func (w *writer) startAfresh(ctx context.Context, version string) error {
	names, err := w.bucket.List(ctx, layout.PartsFolder)
	if err != nil {
		return err
	}
	var empty layout.Manifest
	if w.current != nil {
		empty.Serial, empty.Beat = w.current.Serial+1, w.current.Beat // past the draft's parts, which may be gone too
	}
	for _, name := range names {
		serial, _ := layout.PartSerial(name)
		empty.Serial = max(empty.Serial, serial)
	}
	w.adopt(&empty, version)
	w.unswept = len(names) > 0
	return w.advance(ctx, empty)
}

// isEmpty reports whether the prefix was last seen without a copy.
func (w *writer) isEmpty() bool { return w.current != nil && !w.current.HasCopy() }

func (w *writer) conflict(why string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", w.bucket, ErrConflict, fmt.Sprintf(why, args...))
}

// inherit returns nil if the store continues another writer's copy, and that writer is gone. It
// fills the draft with the parts that need no second upload.
func (w *writer) inherit(ctx context.Context, m *layout.Manifest) error {
	if !m.HasCopy() {
		return w.awaitLease(m)
	}
	pin, err := w.store.Pin()
	if err != nil {
		return err
	}
	defer pin.Release()
	sameStore := m.Store == pin.Store
	switch {
	case sameStore:
		err = w.checkNotBehind(m, pin)
	case m.Store != pin.Origin.Store:
		err = w.conflict("it is a copy of another store")
	case m.Event > pin.Origin.Event:
		err = w.conflict("it has commits up to %d, and this store was restored at commit %d", m.Event, pin.Origin.Event)
	}
	if err == nil {
		err = w.awaitLease(m)
	}
	if err == nil { // or damage would pass for another directory's bytes
		_, err = w.store.CheckGrowth(ctx, pin, persist.Checked{})
	}
	if err != nil {
		return err
	}

	shared := map[string][]layout.Part{}
	for _, f := range m.Files {
		at := slices.IndexFunc(pin.Files, func(local persist.File) bool { return local.Name == f.Name })
		if at < 0 {
			continue
		}
		if shared[f.Name], err = sharedParts(ctx, pin, pin.Files[at], f.Parts); err != nil {
			return err
		}
		if sameStore && len(shared[f.Name]) < len(f.Parts) {
			return w.conflict("its %s has bytes that this store's lacks, as if the directory had been duplicated or rolled back", f.Name)
		}
	}
	w.draft = draft{parts: shared, sound: cloneParts(shared)}
	return nil
}

// checkNotBehind catches a directory that was put back from an older state. Checkpoints count as
// well as commits, because a schema change makes no commit.
func (w *writer) checkNotBehind(m *layout.Manifest, pin *persist.Pin) error {
	if m.Event > pin.Event {
		return w.conflict("it has commits up to %d, and this store only up to %d", m.Event, pin.Event)
	}
	theirs, err := format.DecodeManifest(w.bucket.String()+layout.ManifestName, m.Checkpoint)
	if err != nil {
		return err
	}
	ours, err := format.DecodeManifest(format.ManifestName, pin.Manifest)
	if err != nil {
		return err
	}
	if theirs.Log.File > ours.Log.File || theirs.NextFile > ours.NextFile {
		return w.conflict("it has a newer checkpoint than this store")
	}
	return nil
}

// sharedParts returns the parts, from the first on, whose bytes a local file has.
func sharedParts(ctx context.Context, pin *persist.Pin, f persist.File, parts []layout.Part) (shared []layout.Part, err error) {
	var offset int64
	for _, p := range parts {
		if offset+p.Size > f.Size || ctx.Err() != nil {
			break
		}
		data, err := readRange(pin, f, offset, p.Size)
		if err != nil {
			return nil, err
		}
		if !p.Holds(data) {
			break
		}
		shared, offset = append(shared, p), offset+p.Size
	}
	return shared, ctx.Err()
}
