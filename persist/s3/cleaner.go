package s3

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist/s3/internal/layout"
)

// A cleaner removes parts that no recent manifest needs. It runs beside the uploads, so that it adds
// nothing to the lag.
type cleaner struct {
	writer  *writer
	latest  atomic.Pointer[layout.Manifest]
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// follow tells the cleaner of the writer's latest manifest. The first call starts it.
func (c *cleaner) follow(ctx context.Context, latest *layout.Manifest) {
	if c.latest.Swap(latest) != nil {
		return
	}
	ctx, c.cancel = context.WithCancel(ctx)
	c.running.Go(func() {
		for m := latest; ; m = c.latest.Load() {
			select {
			case <-time.After(c.writer.config.Retain):
				c.writer.sweep(ctx, m)
			case <-ctx.Done():
				return
			}
		}
	})
}

func (c *cleaner) stop() {
	if c.cancel != nil {
		c.cancel()
		c.running.Wait()
	}
}

// sweep removes what neither m nor any later manifest needs, and notes what m needs and the bucket
// lacks. It may run beside an upload.
func (w *writer) sweep(ctx context.Context, m *layout.Manifest) {
	if err := cmp.Or(w.removeGarbage(ctx, m), w.removeProbe(ctx)); ctx.Err() == nil {
		w.cleaned(err)
	}
}

func (w *writer) removeGarbage(ctx context.Context, m *layout.Manifest) error {
	names, err := w.bucket.List(ctx, layout.PartsFolder)
	if err != nil {
		return err
	}
	missing := m.Missing(names)
	earlier, err := w.readPoints(ctx, m, names, missing)
	if err != nil {
		return err
	}
	garbage := m.Garbage(names, earlier...)
	if len(missing) == 0 && len(garbage) == 0 {
		w.noteMissing(nil)
		return nil
	}
	// If another writer has the prefix by now, what was listed is that writer's, and says nothing
	// about m. Even the serials start again in a prefix that was emptied.
	now, _, err := readManifest(ctx, w.bucket)
	if err == nil && now.Writer != w.id {
		return nil
	}
	w.noteMissing(missing)
	if len(garbage) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, name := range garbage {
		group.Go(func() error { return w.bucket.Delete(ctx, name) })
	}
	return group.Wait()
}

// readPoints returns the manifests of m's points. A point that cannot be restored from the listed
// objects counts as missing, so that the next manifest leaves it out.
func (w *writer) readPoints(ctx context.Context, m *layout.Manifest, listed []string, missing map[string]bool) (earlier []*layout.Manifest, err error) {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, p := range m.Points {
		group.Go(func() error {
			state, err := readPoint(ctx, w.bucket, p)
			if err != nil && !isLost(err) {
				return err
			}
			whole := err == nil && len(state.Missing(listed)) == 0
			mu.Lock()
			defer mu.Unlock()
			if whole {
				earlier = append(earlier, state)
			} else {
				missing[p.Object.Name()] = true
			}
			return nil
		})
	}
	err = group.Wait()
	return earlier, err
}

// noteMissing records parts that somebody else has deleted, such as the bucket's expiry rules.
func (w *writer) noteMissing(missing map[string]bool) {
	w.missing.Store(&missing)
	if len(missing) > 0 {
		w.config.Logger.Warn("parts of the copy are missing", "count", len(missing), "first", slices.Min(slices.Collect(maps.Keys(missing))))
	}
}

func (w *writer) isMissing(name string) bool {
	missing := w.missing.Load()
	return missing != nil && (*missing)[name]
}

// lacksParts reports whether the bucket's latest copy still names a part that was found missing.
func (w *writer) lacksParts() bool { return w.current != nil && w.lacksPartsOf(w.current) }

func (w *writer) lacksPartsOf(m *layout.Manifest) bool {
	return slices.ContainsFunc(m.Files, func(f layout.File) bool {
		return slices.ContainsFunc(f.Parts, func(p layout.Part) bool { return w.isMissing(p.Name()) })
	})
}
