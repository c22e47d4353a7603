package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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
	running sync.Map // has the numbers of the goroutines that are inside one
	log     atomic.Pointer[wal.Log]
}

// Run calls the user's code. If that is slow, writers pass the log's limit until it returns. All of them
// do, since one that waits there holds locks that the callback's own write may need.
func (c *Callbacks) Run(callback func()) {
	if _, nested := c.running.LoadOrStore(goid.Get(), true); !nested {
		defer c.running.Delete(goid.Get())
	}
	if log := c.log.Load(); log != nil {
		returned := make(chan struct{})
		defer close(returned)
		defer time.AfterFunc(slowCallback, func() { log.LiftLimit(returned) }).Stop()
	}
	callback()
}

// RefuseInside fails if the caller is inside a callback. It guards the calls that wait for jobs.
func (c *Callbacks) RefuseInside() error {
	if _, inside := c.running.Load(goid.Get()); inside {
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
