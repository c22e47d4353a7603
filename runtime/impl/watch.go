package impl

import (
	"context"
	"errors"
	"iter"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
)

// Watch follows the query. Its filters run here, in the watcher's goroutine, never in a writer's.
func (q Query[R]) Watch(ctx context.Context) iter.Seq2[wt.Change[R], error] {
	return func(yield func(wt.Change[R], error) bool) {
		w := watch[R]{Query: &q, ctx: ctx, yield: yield}
		if err := w.run(); err != nil && !w.stopped {
			yield(wt.Change[R]{}, err)
		}
	}
}

type watch[R any] struct {
	*Query[R]
	ctx     context.Context
	yield   func(wt.Change[R], error) bool
	stopped bool // by the loop's body
	scratch engine.Scratch
	row     R // the latest to be decoded
}

func (w *watch[R]) run() error {
	if w.compare != nil || w.offset != 0 || w.limit != unlimited {
		return w.handle.Table().Errorf("%w: Watch cannot follow OrderBy, Offset or Limit", errors.ErrUnsupported)
	}
	if w.err != nil {
		return w.err
	}
	existing, watcher, err := w.handle.Watch(&w.span, w.desc)
	if err != nil {
		return err
	}
	defer watcher.Close()
	if !w.sendExisting(existing) || !w.send(wt.Change[R]{Kind: wt.Synced, Last: true}) {
		return w.ctx.Err()
	}
	for {
		commits, err := watcher.Next(w.ctx)
		if err != nil {
			return err
		}
		for i := range commits {
			if !w.sendCommit(&commits[i]) {
				return w.ctx.Err()
			}
		}
	}
}

// send reports whether the watch goes on.
func (w *watch[R]) send(change wt.Change[R]) bool {
	if w.ctx.Err() != nil {
		return false
	}
	w.stopped = !w.yield(change, nil)
	return !w.stopped
}

func (w *watch[R]) sendExisting(c *engine.Cursor) bool {
	defer c.Close()
	if w.after != nil {
		c.SkipThrough(w.after.key)
	}
	for rows := c.Next(); len(rows) > 0 && w.ctx.Err() == nil; rows = c.Next() {
		for _, encoded := range rows {
			if w.passes(encoded) && !w.send(wt.Change[R]{Kind: wt.Existing, New: w.row}) {
				return false
			}
		}
	}
	return true
}

// sendCommit holds each change back until it knows whether that is the last.
func (w *watch[R]) sendCommit(commit *engine.Commit) bool {
	var held wt.Change[R]
	for before, after := range commit.Changes() {
		old, was := w.admit(before)
		row, is := w.admit(after)
		change := wt.Change[R]{Kind: wt.Updated, Old: old, New: row}
		switch {
		case !was && !is:
			continue
		case !was:
			change.Kind = wt.Inserted
		case !is:
			change.Kind = wt.Deleted
		}
		if held.Kind != 0 && !w.send(held) {
			return false
		}
		held = change
	}
	held.Last = true
	return held.Kind == 0 || w.send(held)
}

// admit decodes a row if it belongs to the query.
func (w *watch[R]) admit(encoded string) (zero R, ok bool) {
	if encoded == "" || !w.handle.Table().Contains(&w.scratch, &w.span, encoded) {
		return zero, false
	}
	if w.after != nil && !w.follows(&w.scratch, encoded) {
		return zero, false
	}
	if w.passes(encoded) {
		return w.row, true
	}
	return zero, false
}

// passes decodes a row into w.row and puts it to the query's filters.
func (w *watch[R]) passes(encoded string) bool {
	w.codec.decodeOver(encoded, &w.row)
	return w.keep == nil || w.keep(w.row)
}
