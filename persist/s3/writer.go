package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/s3/internal/bucket"
	"github.com/worktable/worktable/persist/s3/internal/layout"
	"github.com/worktable/worktable/wal"
)

const (
	transfers = 4 // parts on their way at once, each held in memory
	renewals  = 4 // of the lease, within its length
	swaps     = 3 // tries in one round, when the manifest turns out to have changed
)

// A writer moves the bucket from one manifest to the next. Its atomic fields aside, one goroutine uses it.
type writer struct {
	config   Config
	store    *persist.Store
	bucket   *bucket.Bucket
	id       string
	uploaded atomic.Int64
	missing  atomic.Pointer[map[string]bool] // parts that the last listing lacked; they go up again under new names

	current   *layout.Manifest // the bucket's, as last seen; only a serial if there was none
	version   string           // of current's object; empty if there was none
	known     bool             // nothing has failed since, so current is believed to be there
	owner     bool             // a manifest of this writer has been stored
	inherited *layout.Manifest // another writer's, which this one took over
	watch     leaseWatch

	conditions atomic.Pointer[bucket.Conditions] // nil until the server has been probed
	probeLeft  atomic.Bool                       // the probe's object is still to be deleted

	// draft has the parts of local files, by name. Each is current's, or was uploaded for the next
	// manifest, or is still to be uploaded. It outlives a failed round, so that none starts over.
	draft map[string][]layout.Part
}

// update makes the bucket hold every commit so far.
func (w *writer) update(ctx context.Context) error {
	return w.withCurrent(ctx, func() error {
		if _, err := w.serverConditions(ctx); err != nil {
			return err
		}
		next, err := w.upload(ctx)
		if err != nil || w.isCurrent(next) && time.Since(w.current.Time) < w.config.Lease/renewals {
			return err
		}
		return w.swap(ctx, *next, w.config.Lease)
	})
}

// resign lets a restored store take over without waiting for the lease.
func (w *writer) resign(ctx context.Context) error {
	return w.withCurrent(ctx, func() error {
		if w.current.Writer != w.id || w.current.Lease == 0 {
			return nil
		}
		return w.swap(ctx, *w.current, 0)
	})
}

// withCurrent runs a step that builds on the bucket's manifest. After a failure that is read first,
// which also means that nothing is pinned while the bucket stays out of reach.
func (w *writer) withCurrent(ctx context.Context, step func() error) (err error) {
	for range swaps {
		if err = nil; !w.known {
			err = w.refresh(ctx)
		}
		if err == nil {
			err = step()
		}
		w.known = err == nil
		if !errors.Is(err, bucket.ErrChanged) {
			break
		}
	}
	return err
}

func (w *writer) isCurrent(m *layout.Manifest) bool {
	return bytes.Equal(m.Checkpoint, w.current.Checkpoint) &&
		slices.EqualFunc(m.Files, w.current.Files, func(x, y layout.File) bool { return x.Name == y.Name && slices.Equal(x.Parts, y.Parts) })
}

// swap stores m as this writer's next manifest, unless the bucket's is no longer current.
func (w *writer) swap(ctx context.Context, m layout.Manifest, lease time.Duration) error {
	m.Serial, m.Writer, m.Lease, m.Time = w.current.Serial+1, w.id, lease, time.Now()
	data, err := m.Encode()
	if err != nil {
		return err
	}
	conditions, err := w.serverConditions(ctx)
	if err != nil {
		return err
	}
	version, err := w.bucket.Swap(ctx, conditions, layout.ManifestName, data, w.version, layout.MaxManifest)
	if err != nil {
		return err
	}
	w.uploaded.Add(int64(len(data)))
	w.adopt(&m, version)
	return nil
}

// serverConditions probes the server the first time. It is called only once the prefix is this
// writer's to write.
func (w *writer) serverConditions(ctx context.Context) (bucket.Conditions, error) {
	if known := w.conditions.Load(); known != nil {
		return *known, nil
	}
	found, err := w.bucket.Probe(ctx, layout.ProbeName)
	if err != nil {
		return found, err
	}
	if found.Ignored {
		w.config.Logger.Warn("the server does not honour conditional PUTs, so two writers at once can spoil the copy")
	}
	w.conditions.Store(&found)
	w.probeLeft.Store(true)
	_ = w.removeProbe(ctx) // clean-up tries again, and reports a failure
	return found, nil
}

func (w *writer) removeProbe(ctx context.Context) error {
	if !w.probeLeft.Load() {
		return nil
	}
	err := w.bucket.Delete(ctx, layout.ProbeName)
	w.probeLeft.Store(err != nil)
	return err
}

// adopt builds on m from now on. Parts that m leaves out are garbage, so the draft forgets them.
func (w *writer) adopt(m *layout.Manifest, version string) {
	w.current, w.version, w.owner = m, version, w.owner || m.Writer == w.id
	kept := m.PartNames()
	w.forget(func(name string) bool { return !kept[name] })
}

// forget marks the draft's parts that are gone for another upload.
func (w *writer) forget(gone func(name string) bool) {
	for _, parts := range w.draft {
		for i, p := range parts {
			if gone(p.Name()) {
				parts[i] = layout.Part{Size: p.Size}
			}
		}
	}
}

// noteMissing records parts that somebody else has deleted, such as the bucket's expiry rules.
func (w *writer) noteMissing(missing map[string]bool) {
	w.missing.Store(&missing)
	if len(missing) > 0 {
		w.config.Logger.Warn("parts of the copy are missing", "count", len(missing), "first", slices.Min(slices.Collect(maps.Keys(missing))))
	}
}

// lacksParts reports whether the bucket's manifest still names a part that was found missing.
func (w *writer) lacksParts() bool {
	missing := w.missing.Load()
	if missing == nil || len(*missing) == 0 || w.current == nil {
		return false
	}
	for name := range w.current.PartNames() {
		if (*missing)[name] {
			return true
		}
	}
	return false
}

// upload sends the parts that the bucket lacks, and returns the manifest that would name them.
func (w *writer) upload(ctx context.Context) (*layout.Manifest, error) {
	snapshot, err := w.store.Pin()
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	if missing := w.missing.Load(); missing != nil && len(*missing) > 0 {
		w.forget(func(name string) bool { return (*missing)[name] })
	}

	draft := make(map[string][]layout.Part, len(snapshot.Files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, f := range snapshot.Files {
		parts, offset := layout.Extend(w.draft[f.Name], f.Size), int64(0)
		draft[f.Name] = parts
		for i, p := range parts {
			if at := offset; !p.Uploaded() {
				group.Go(func() error { return w.uploadPart(ctx, snapshot, f, at, &parts[i]) })
			}
			offset += p.Size
		}
	}
	err, w.draft = group.Wait(), draft
	if err != nil {
		return nil, err
	}
	next := &layout.Manifest{Store: snapshot.Store, Event: snapshot.Event, Checkpoint: snapshot.Manifest}
	for _, f := range snapshot.Files {
		next.Files = append(next.Files, layout.File{Name: f.Name, Parts: slices.Clone(draft[f.Name])})
	}
	return next, nil
}

func (w *writer) uploadPart(ctx context.Context, snapshot *persist.Snapshot, f persist.File, offset int64, part *layout.Part) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	data, err := readRange(snapshot, f, offset, part.Size)
	if err != nil {
		return err
	}
	uploaded := layout.NewPart(w.current.Serial+1, data)
	if err := w.bucket.Put(ctx, uploaded.Name(), data); err != nil {
		return err
	}
	w.uploaded.Add(part.Size)
	*part = uploaded
	return nil
}

// The place of the close mark in a log file. These are the only synced bytes that ever change.
const logMarkStart, logMarkEnd = 28, 40

// readRange reads from a pinned file. It blanks a log's close mark, which recovery then takes for
// unset, so that a range has the same checksum after a restart.
func readRange(snapshot *persist.Snapshot, f persist.File, offset, size int64) ([]byte, error) {
	file, err := snapshot.Open(f)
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
