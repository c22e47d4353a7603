package s3

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/s3/internal/bucket"
	"github.com/worktable/worktable/wal/errs"
)

const firstRetry = 100 * time.Millisecond

// ErrConflict means that the prefix holds a copy that this store does not continue, or has another
// writer. The copier has stopped and left that copy alone. See Config.Replace.
var ErrConflict = errors.New("the copy is not this store's to write")

// claims has a key for each running copier. The bucket cannot tell a second copier of a store from a
// restart, and the directory's lock only keeps other processes out.
var claims sync.Map

// A claim leaves out the endpoint, because one server can go by several.
type claim struct {
	store    *persist.Store
	location string
}

// A Database is any generated database, as OpenDB returns it.
type Database interface{ persist.Holder }

// A Copier keeps one store copied. It is safe for concurrent use.
type Copier struct {
	config  Config
	store   *persist.Store
	writer  *writer // belongs to run
	wake    chan struct{}
	closing chan struct{}
	close   sync.Once
	abort   context.CancelFunc
	done    chan struct{}

	mu       sync.Mutex
	status   Status
	damage   error         // in the store, though not in its copy
	caughtUp time.Time     // every commit made before this is in the bucket, or older than Start
	started  uint64        // counts rounds
	ended    uint64        // the last round that ended, with status.Err
	copied   uint64        // the last round that succeeded
	roundEnd chan struct{} // closed and replaced when a round ends
}

// Status says how far a copy is behind.
type Status struct {
	LastEvent   uint64 // the number of the database's last commit
	CopiedEvent uint64 // the last commit that this copier knows to be in the bucket
	// Lag is at least the age of the oldest commit that is not in the bucket, counted from Start at
	// the earliest. It is 0 when there is none.
	Lag           time.Duration
	CopiedAt      time.Time // when the bucket last took a copy or a renewal of the lease; zero before the first
	BytesUploaded int64     // since Start
	Err           error     // why the last upload failed, or damage that was found in the store
	CleanupErr    error     // why the last removal of old objects failed; nil if it worked
	Stopped       bool      // no more will be copied: after Close, or because of Err
	// ConditionsIgnored means that the server does not honour conditional PUTs. Copying goes on, but
	// two writers at once can spoil the copy. It is known before the first upload.
	ConditionsIgnored bool
}

// Start begins to copy a database's store, and goes on until Close. It sends nothing before it
// returns, so it works while the bucket is unreachable: call Wait to learn whether copying does.
//
// The database must be on disk and writable. While a copier of it runs for the same bucket name and
// prefix, at any endpoint, the error is ErrConflict.
func Start(db Database, config Config) (*Copier, error) {
	store := persist.StoreOf(db)
	if store == nil {
		return nil, fmt.Errorf("s3: %w: the database is in memory and has no store", errors.ErrUnsupported)
	}
	if store.Log() == nil {
		return nil, fmt.Errorf("s3: the store was opened %w, so its log may hold commits that were never synced", errs.ErrReadOnly)
	}
	if err := store.Log().Fatal(); err != nil {
		return nil, fmt.Errorf("s3: %w", err)
	}
	b, err := config.connect()
	if err != nil {
		return nil, err
	}
	if _, taken := claims.LoadOrStore(claim{store, b.String()}, nil); taken {
		return nil, fmt.Errorf("s3: %s: %w: this database already has a copier there; close that one first", b, ErrConflict)
	}
	config.Logger = config.Logger.With("copy", b.String())
	ctx, abort := context.WithCancel(context.Background())
	c := &Copier{
		config: config, store: store, writer: &writer{config: config, store: store, bucket: b, id: rand.Text()},
		wake: make(chan struct{}, 1), closing: make(chan struct{}), abort: abort, done: make(chan struct{}),
		caughtUp: time.Now(), roundEnd: make(chan struct{}),
	}
	c.writer.cleaned = c.cleaned
	go c.run(ctx)
	return c, nil
}

// Status returns the copier's figures. It does no I/O.
func (c *Copier) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := c.status
	status.Err = cmp.Or(status.Err, c.damage)
	status.LastEvent, status.BytesUploaded = c.store.Log().Last(), c.writer.uploaded.Load()
	if conditions := c.writer.conditions.Load(); conditions != nil {
		status.ConditionsIgnored = conditions.Ignored
	}
	if !c.complete() {
		status.Lag = max(time.Since(c.caughtUp), 1)
	}
	return status
}

// complete reports whether the bucket has every commit. The caller holds mu.
func (c *Copier) complete() bool {
	return c.copied > 0 && c.status.CopiedEvent == c.store.Log().Last()
}

// Wait starts an upload, and returns nil once every commit made before the call is in the bucket.
//
// It waits through an outage until ctx ends. It fails at once if the server refuses, as it does a
// wrong key or bucket, though the copier keeps trying; and if the copier has stopped short.
// Once the copier has found damage in the store's files, the error is ErrCorrupt.
func (c *Copier) Wait(ctx context.Context) error {
	c.mu.Lock()
	round := c.started + 1
	select {
	case c.wake <- struct{}{}:
	default:
	}
	c.mu.Unlock()
	for {
		c.mu.Lock()
		status, copied, ended, roundEnd := c.status, c.copied >= round, c.ended >= round, c.roundEnd
		damage := c.damage
		c.mu.Unlock()
		switch {
		case copied:
			return damage
		case status.Stopped:
			return c.outcome()
		case ended && errors.Is(status.Err, bucket.ErrRefused):
			return status.Err
		case ctx.Err() != nil && status.Err != nil:
			return fmt.Errorf("%w; the last upload failed: %w", ctx.Err(), status.Err)
		case ctx.Err() != nil:
			return ctx.Err()
		}
		select {
		case <-roundEnd:
		case <-ctx.Done():
		}
	}
}

// Close uploads what is left, gives up the lease, removes the objects that the copy does not need,
// and stops. It returns nil only if every commit is in the bucket, and no part is known to be
// missing. Call it before the database's Close; what it cannot upload stays in the store for the
// next Start.
//
// It makes one round of attempts, which ctx can cut short. To sit out an outage, call Wait first.
func (c *Copier) Close(ctx context.Context) error {
	c.close.Do(func() { close(c.closing) })
	defer context.AfterFunc(ctx, c.abort)()
	<-c.done
	err := c.outcome()
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	return err
}

// outcome says whether a copier that has stopped left any commit out.
func (c *Copier) outcome() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	cause, broken := c.status.Err, c.writer.lacksParts()
	switch {
	case errors.Is(cause, ErrConflict):
		return cause
	case c.complete() && !broken:
		return c.damage
	case cause == nil:
		cause = fmt.Errorf("the copier is %w", errs.ErrClosed)
	}
	if broken {
		return fmt.Errorf("parts of %s are missing and were not uploaded again, so it cannot be restored: %w", c.writer.bucket, cause)
	}
	if c.copied == 0 {
		return fmt.Errorf("the store was not copied to %s: %w", c.writer.bucket, cause)
	}
	return fmt.Errorf("commits %d to %d were not copied to %s: %w", c.status.CopiedEvent+1, c.store.Log().Last(), c.writer.bucket, cause)
}

func (c *Copier) run(ctx context.Context) {
	defer close(c.done)
	defer c.writer.bucket.Close()
	defer c.abort()

	cleaner := cleaner{writer: c.writer}
	interval := min(c.config.MaxLag/2, c.config.Lease/renewals)
	retry := firstRetry
	var err error
	for last := false; ; {
		began := time.Now()
		if err = c.round(ctx); last || c.isFinal(err) || ctx.Err() != nil {
			break
		}
		pause := interval - time.Since(began)
		if err == nil {
			retry = firstRetry
			cleaner.follow(ctx, c.writer.current)
		} else {
			pause, retry = min(retry, interval), min(2*retry, interval)
		}
		select {
		case <-time.After(pause):
		case <-c.wake:
		case <-c.closing:
		}
		select {
		case <-c.closing:
			last = true
		default:
		}
	}
	cleaner.stop()

	// A closed database ends the copier as Close does. After any other error the bucket is either
	// out of reach or somebody else's.
	if c.writer.owner && (err == nil || errors.Is(err, errs.ErrClosed)) {
		if c.resign(ctx) {
			c.writer.sweep(ctx, c.writer.current)
		}
		if c.writer.lacksParts() && c.round(ctx) == nil {
			c.resign(ctx) // the repair took the lease again
		}
	}
	claims.Delete(claim{c.store, c.writer.bucket.String()})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status.Stopped = true
	close(c.roundEnd)
}

// resign reports whether the lease was given up. The copy is as good if it was not.
func (c *Copier) resign(ctx context.Context) bool {
	err := c.writer.resign(ctx)
	if err != nil {
		c.config.Logger.Warn("cannot give up the lease", "error", err)
	}
	return err == nil
}

// isFinal reports whether no later round can do better.
func (c *Copier) isFinal(err error) bool {
	if errors.Is(err, errs.ErrFailed) {
		return c.store.Log().Fatal() != nil // a full disk, say, passes
	}
	final := []error{ErrConflict, errs.ErrClosed, errs.ErrCorrupt, errs.ErrSchema, errs.ErrTooLarge}
	return slices.ContainsFunc(final, func(target error) bool { return errors.Is(err, target) })
}

// round brings the copy up to date and records how that went.
func (c *Copier) round(ctx context.Context) error {
	c.mu.Lock()
	c.started++
	select {
	case <-c.wake: // this round serves that Wait, so it need not start another
	default:
	}
	began := time.Now()
	if c.complete() {
		c.caughtUp = began
	}
	c.mu.Unlock()

	err := c.writer.update(ctx)

	c.mu.Lock()
	before := c.status.Err
	c.ended, c.status.Err = c.started, err
	if c.writer.damage != nil {
		c.damage = fmt.Errorf("the copy in %s is whole, but the store is damaged; restore it from there: %w", c.writer.bucket, c.writer.damage)
	}
	if err == nil {
		c.copied, c.caughtUp = c.started, began
		c.status.CopiedEvent, c.status.CopiedAt = c.writer.current.Event, c.writer.current.Time
	} else if c.writer.isEmpty() || c.writer.lacksParts() {
		c.copied, c.status.CopiedEvent = 0, 0 // somebody has deleted the copy, or some of it
	}
	complete := c.complete()
	close(c.roundEnd)
	c.roundEnd = make(chan struct{})
	c.mu.Unlock()

	switch log := c.config.Logger; {
	case complete && errors.Is(err, errs.ErrClosed):
		log.Info("copying has ended with the database")
	case c.isFinal(err):
		log.Error("copying has stopped", "error", err)
	case err != nil && before == nil:
		log.Warn("copying is held up", "error", err)
	case err == nil && before != nil:
		log.Info("copying has caught up")
	}
	return err
}

func (c *Copier) cleaned(err error) {
	if err != nil {
		c.config.Logger.Warn("cannot remove old objects", "error", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status.CleanupErr = err
}
