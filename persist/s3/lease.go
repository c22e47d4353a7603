package s3

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/worktable/worktable/persist/s3/internal/layout"
)

// A writer holds the prefix by storing a manifest at least once in every lease, also while it uploads.
// Another process takes over only after a whole lease of silence, or at once if it can tell that the
// writer is gone: the writer has resigned, or the process now has that writer's very directory.

// renewals is how often a lease is renewed within its length.
const renewals = 4

func (w *writer) untilRenewal() time.Duration {
	return w.config.Lease/renewals - time.Since(w.current.Time)
}

// renew stores the current copy again. Its serial stays, since an upload under way names its parts by it.
func (w *writer) renew(ctx context.Context) error { return w.swap(ctx, *w.current, w.config.Lease) }

// resign lets another store take over without waiting for the lease.
func (w *writer) resign(ctx context.Context) error {
	return w.withCurrent(ctx, func() error {
		if w.current.Writer != w.id || w.current.Lease == 0 {
			return nil
		}
		return w.swap(ctx, *w.current, 0)
	})
}

// underLease renews the lease while work runs. work must leave the current manifest alone.
func (w *writer) underLease(ctx context.Context, work func(context.Context) error) error {
	workCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- work(workCtx) }()
	for {
		select {
		case err := <-done:
			if err != nil && w.untilRenewal() <= 0 {
				_ = w.renew(ctx) // a writer whose uploads fail is alive all the same; err says more
			}
			return err
		case <-time.After(max(w.untilRenewal(), w.config.Lease/renewals/renewals)):
			if err := w.renew(ctx); err != nil {
				cancel()
				<-done
				return err
			}
		}
	}
}

// stampName is the file in the store's directory that says which manifest went from there last.
func (w *writer) stampName() string {
	location := sha256.Sum256([]byte(w.bucket.String()))
	return fmt.Sprintf("s3-%x.lease", location[:8])
}

// stamp comes before m is stored. So a directory never lags behind its own manifests, though a clone of its disk soon does.
func (w *writer) stamp(m *layout.Manifest) {
	// Without a stamp, on a full disk say, a restart merely waits for the lease.
	_ = w.store.WriteStamp(w.stampName(), fmt.Sprintln(m.Writer, m.Beat, w.current.Writer, w.current.Beat))
}

// wroteFromHere reports whether m's writer had this directory, whose lock now shows that it is gone.
func (w *writer) wroteFromHere(m *layout.Manifest) bool {
	text, ok := w.store.ReadStamp(w.stampName())
	var writer, before string
	var beat, beatBefore uint64
	_, _ = fmt.Sscan(text, &writer, &beat, &before, &beatBefore) // the first manifest of a prefix has none before it
	return ok && (m.Writer == writer && m.Beat <= beat || m.Writer == before && m.Beat == beatBefore)
}

// A leaseWatch is when another writer's manifest was first seen. Timing it here trusts no other clock.
type leaseWatch struct {
	beat  uint64
	since time.Time
}

// awaitLease returns nil once m's writer is known to be gone.
func (w *writer) awaitLease(m *layout.Manifest) error {
	if m.Lease == 0 || w.wroteFromHere(m) {
		return nil
	}
	if w.watch.since.IsZero() {
		w.watch = leaseWatch{m.Beat, time.Now()}
	}
	if m.Beat != w.watch.beat {
		return w.conflict("another writer is still at work on it")
	}
	if time.Since(w.watch.since) < m.Lease {
		return fmt.Errorf("%s: waiting %v to see that its former writer has stopped", w.bucket, m.Lease)
	}
	return nil
}
