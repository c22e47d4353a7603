package s3

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/s3/internal/bucket"
	"github.com/worktable/worktable/persist/s3/internal/layout"
)

// swaps is the number of tries in one round, when the manifest turns out to have changed.
const swaps = 3

// A writer moves the bucket from one manifest to the next. Its atomic fields aside, one goroutine uses it.
type writer struct {
	config   Config
	store    *persist.Store
	bucket   *bucket.Bucket
	id       string
	cleaned  func(error) // is told how each clean-up ended
	uploaded atomic.Int64
	missing  atomic.Pointer[map[string]bool] // parts that the last listing lacked; they go up again under new names

	current *layout.Manifest // the bucket's, as last seen; only a serial if there was none
	version string           // of current's object; empty if there was none
	named   map[string]bool  // the parts of current's files
	known   bool             // nothing has failed since, so current is believed to be there
	owner   bool             // a manifest of this writer has been stored
	unswept bool             // the prefix has what another writer left
	watch   leaseWatch

	conditions atomic.Pointer[bucket.Conditions] // nil until the server has been probed
	probeLeft  atomic.Bool                       // the probe's object is still to be deleted

	draft  draft
	damage error // was found in local bytes that the bucket already has
}

// update makes the bucket hold every commit so far.
func (w *writer) update(ctx context.Context) error {
	return w.withCurrent(ctx, func() error {
		var next *layout.Manifest
		current := w.current
		err := w.underLease(ctx, func(ctx context.Context) (err error) {
			next, err = w.prepare(ctx, current)
			return err
		})
		switch {
		case err != nil:
			return err
		case next != nil:
			// Points are found by their times, which must keep their order when the clock is set back.
			if next.Copied = time.Now().Round(0); !next.Copied.After(current.Copied) {
				next.Copied = current.Copied.Add(1)
			}
			return w.advance(ctx, *next)
		case w.untilRenewal() <= 0:
			return w.renew(ctx)
		}
		return nil
	})
}

// prepare uploads all that the manifest after current needs, and returns it, or nil if nothing has changed.
func (w *writer) prepare(ctx context.Context, current *layout.Manifest) (*layout.Manifest, error) {
	if w.unswept { // before all else, so that runs which are all killed early leave no more than one does
		w.sweep(ctx, current)
		w.unswept = ctx.Err() != nil
	}
	next, err := w.upload(ctx, current.Serial+1)
	if err != nil || sameCopy(next, current) {
		return nil, err
	}
	next.Points, err = w.keepPoint(ctx, *current)
	return next, err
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

func sameCopy(a, b *layout.Manifest) bool {
	return bytes.Equal(a.Checkpoint, b.Checkpoint) &&
		slices.EqualFunc(a.Files, b.Files, func(x, y layout.File) bool { return x.Name == y.Name && slices.Equal(x.Parts, y.Parts) })
}

// advance stores m with the next serial. Parts that were uploaded for that serial and are not in m become garbage.
func (w *writer) advance(ctx context.Context, m layout.Manifest) error {
	m.Serial = w.current.Serial + 1
	if err := w.swap(ctx, m, w.config.Lease); err != nil {
		return err
	}
	w.adopt(w.current, w.version)
	return nil
}

// swap stores m as this writer's next manifest, unless the bucket's is no longer current.
func (w *writer) swap(ctx context.Context, m layout.Manifest, lease time.Duration) error {
	conditions, err := w.serverConditions(ctx)
	if err != nil {
		return err
	}
	m.Beat, m.Writer, m.Lease, m.Time = w.current.Beat+1, w.id, lease, time.Now()
	m.Points = slices.DeleteFunc(slices.Clone(m.Points), func(p layout.Point) bool { return w.isMissing(p.Object.Name()) })
	m.Points = layout.Thin(m.Points, m.Copied, m.Time, w.config.History)
	data, err := m.Encode()
	if err != nil {
		return err
	}
	w.stamp(&m)
	version, err := w.bucket.Swap(ctx, conditions, layout.ManifestName, data, w.version, layout.MaxManifest)
	if err != nil {
		return err
	}
	w.uploaded.Add(int64(len(data)))
	w.current, w.version, w.owner = &m, version, true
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

// adopt builds on m from now on. The draft forgets the parts that m has made garbage.
func (w *writer) adopt(m *layout.Manifest, version string) {
	w.current, w.version, w.named, w.owner = m, version, m.PartNames(), w.owner || m.Writer == w.id
	w.draft.forget(func(p layout.Part) bool { return p.Serial <= m.Serial && !w.named[p.Name()] })
}
