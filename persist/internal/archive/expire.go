package archive

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/errs"
)

const (
	minSlack = 500 * time.Millisecond
	maxSweep = time.Minute // the longest time between two looks for what is due
)

// slack is how long a table's history stays in the log, and how long one archive grows. So a change
// goes at most two slacks and three sweeps after its time.
func slack(t *format.Table) time.Duration { return max(t.Schema.History/16, minSlack) }

// isExpired reports whether a commit has been kept for long enough. Both times are in Unix nanoseconds.
func isExpired(t *format.Table, committed, now int64) bool {
	return time.Duration(now-committed) >= t.Schema.History
}

// expired returns a manifest without the archives whose time is up, or nil if it has none.
func expired(m *format.Manifest) (next *format.Manifest) {
	now := time.Now().UnixNano()
	for _, t := range m.Tables {
		kept, since := t.Archives, t.Since
		for len(kept) > 0 && isExpired(t, kept[0].Newest(), now) {
			kept, since = kept[1:], max(since, kept[0].Time)
		}
		if len(kept) == len(t.Archives) {
			continue
		}
		if next == nil {
			next = m.Clone()
		}
		shorter := t.Clone()
		shorter.Archives, shorter.Since = kept, since
		next.Put(shorter)
	}
	return next
}

// Expire drops the archives whose time is up.
func (h *History) Expire(ctx context.Context) error {
	if h.store.ReadOnly || expired(h.store.Manifest()) == nil {
		return nil
	}
	return h.store.RunJob(ctx, func(context.Context) error {
		if next := expired(h.store.Manifest()); next != nil {
			return h.store.Publish(next)
		}
		return nil
	})
}

// Start expires history in the background until the store closes. It calls checkpoint when a log
// that grows too slowly to start one has held history for too long.
func (h *History) Start(checkpoint func(context.Context) error) {
	var sweep time.Duration
	for _, t := range h.store.Manifest().Tables {
		if t.Schema.History > 0 {
			sweep = min(cmp.Or(sweep, maxSweep), slack(t))
		}
	}
	if sweep > 0 && !h.store.ReadOnly && !h.store.Tuning.Manual {
		h.report(h.Expire(context.Background())) // now, for a program that never runs as long as a sweep
		h.background.Go(func() { h.run(sweep, checkpoint) })
	}
}

// Wait returns once the background work of a closed store has ended.
func (h *History) Wait() { h.background.Wait() }

func (h *History) run(sweep time.Duration, checkpoint func(context.Context) error) {
	ctx, ticker := context.Background(), time.NewTicker(sweep)
	defer ticker.Stop()
	logStart, since := h.store.Manifest().Log, time.Now()
	for h.store.Log.Fatal() == nil {
		select {
		case <-ticker.C:
		case <-h.store.Closing():
			return
		}
		h.report(h.Expire(ctx))
		if start := h.store.Manifest().Log; start != logStart {
			logStart, since = start, time.Now()
		}
		due, err := h.logIsDue(ctx, time.Since(since))
		if due {
			err = checkpoint(ctx)
		}
		h.report(err)
	}
}

// report logs a failure. The next sweep tries again.
func (h *History) report(err error) {
	if err != nil && !errors.Is(err, errs.ErrClosed) {
		h.store.Logger.Error("expiring history failed", "dir", h.store.Dir.Path, "error", err)
	}
}

// logIsDue reports whether a log of some age has history that should move to an archive.
func (h *History) logIsDue(ctx context.Context, age time.Duration) (bool, error) {
	for _, t := range h.store.Manifest().Tables {
		if t.Schema.History == 0 || age < slack(t) {
			continue
		}
		if v, err := h.view(ctx, t.ID); err != nil || v.end.Revision > v.table.Revision {
			return err == nil, err
		}
	}
	return false, nil
}
