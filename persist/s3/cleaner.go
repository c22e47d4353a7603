package s3

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist/s3/internal/layout"
)

// A cleaner removes parts that no recent manifest needs. It runs beside the uploads, so that it adds
// nothing to the lag.
type cleaner struct {
	writer *writer
	retain time.Duration
	report func(error)

	latest  atomic.Pointer[layout.Manifest]
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// follow tells the cleaner of the writer's latest manifest. The first call starts it, with the
// inherited one if there is any, so that a program that runs briefly and seldom is cleaned up after too.
func (c *cleaner) follow(ctx context.Context, inherited, latest *layout.Manifest) {
	if c.latest.Swap(latest) != nil {
		return
	}
	ctx, c.cancel = context.WithCancel(ctx)
	c.running.Go(func() {
		m := cmp.Or(inherited, latest)
		for pause := c.retain - max(time.Since(m.Time), 0); ; m, pause = c.latest.Load(), c.retain {
			select {
			case <-time.After(pause):
				c.sweep(ctx, m)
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

// sweep removes what neither m nor any later manifest needs.
func (c *cleaner) sweep(ctx context.Context, m *layout.Manifest) {
	if err := cmp.Or(c.remove(ctx, m), c.writer.removeProbe(ctx)); ctx.Err() == nil {
		c.report(err)
	}
}

func (c *cleaner) remove(ctx context.Context, m *layout.Manifest) error {
	b := c.writer.bucket
	names, err := b.List(ctx, layout.PartsFolder)
	if err != nil {
		return err
	}
	missing, garbage := m.Missing(names), m.Garbage(names)
	if len(missing) == 0 && len(garbage) == 0 {
		c.writer.noteMissing(nil)
		return nil
	}
	// If another writer has the prefix by now, what was listed is that writer's, and says nothing
	// about m. Even the serials start again in a prefix that was emptied.
	now, _, err := readManifest(ctx, b)
	if err == nil && now.Writer != c.writer.id {
		return nil
	}
	c.writer.noteMissing(missing)
	if len(garbage) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, name := range garbage {
		group.Go(func() error { return b.Delete(ctx, name) })
	}
	return group.Wait()
}
