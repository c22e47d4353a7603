package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/petermattis/goid"

	"github.com/worktable/worktable/wal"
)

// slowCallback is how long writers wait at the log's limit for a job that is inside a callback.
const slowCallback = 2 * time.Second

// Callbacks runs the user's logger and progress function. Jobs call those, so one that uses the database
// could wait for its own job: for the job lock, or as a writer for the checkpoint that shortens the log.
type Callbacks struct {
	// This is no sync.Map, whose generic code every package with tables would compile again.
	mu      sync.Mutex
	running []int64 // the goroutines that are inside one, each as often as it is nested
	log     atomic.Pointer[wal.Log]
}

// Run calls the user's code. If that is slow, writers pass the log's limit until it returns. All of them
// do, since one that waits there holds locks that the callback's own write may need.
func (c *Callbacks) Run(callback func()) {
	goroutine := goid.Get()
	c.mu.Lock()
	c.running = append(c.running, goroutine)
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		i := slices.Index(c.running, goroutine)
		c.running = slices.Delete(c.running, i, i+1)
	}()
	if log := c.log.Load(); log != nil {
		returned := make(chan struct{})
		defer close(returned)
		defer time.AfterFunc(slowCallback, func() { log.LiftLimit(returned) }).Stop()
	}
	callback()
}

// RefuseInside fails if the caller is inside a callback. It guards the calls that wait for jobs.
func (c *Callbacks) RefuseInside() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.running, goid.Get()) {
		return fmt.Errorf("%w: the call would wait for the work that has called this logger or progress function; make it from another goroutine",
			errors.ErrUnsupported)
	}
	return nil
}

// Logger returns a logger that calls the given one through Run.
func (c *Callbacks) Logger(logger *slog.Logger) *slog.Logger {
	return slog.New(callbackHandler{logger.Handler(), c})
}

type callbackHandler struct {
	slog.Handler
	callbacks *Callbacks
}

func (h callbackHandler) Handle(ctx context.Context, record slog.Record) (err error) {
	h.callbacks.Run(func() { err = h.Handler.Handle(ctx, record) })
	return err
}
