package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

const (
	historyChanges = 100 // the newest that an answer has

	// A watch ends at the first of these.
	watchTime    = time.Minute
	watchChanges = 10_000
)

// A change is one line of api/watch, or one element of api/history.
type change struct {
	Kind     string          `json:"kind"`
	Key      []string        `json:"key,omitempty"`
	Old      json.RawMessage `json:"old,omitempty"`
	New      json.RawMessage `json:"new,omitempty"`
	Revision uint64          `json:"revision,omitempty"`
}

var kindNames = map[engine.ChangeKind]string{
	engine.Synced: "synced", engine.Inserted: "inserted", engine.Updated: "updated", engine.Deleted: "deleted",
}

func (p *printer) change(c engine.Change) change {
	shown := change{Kind: kindNames[c.Kind], Old: p.row(c.Old), New: p.row(c.New)}
	if !p.hidesRevision {
		shown.Revision = c.Revision
	}
	if c.Kind != engine.Synced {
		shown.Key = p.key(cmp.Or(c.New, c.Old))
	}
	return shown
}

func (c *call) history() error {
	t, key, err := c.rowKey()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, callTime)
	defer cancel()
	var answer struct {
		Changes []change `json:"changes"` // oldest first
		More    bool     `json:"more"`    // there are older ones
	}
	var newest []engine.Change
	size := 0
	err = t.handle.History(ctx, key, func(next engine.Change) bool {
		newest, size = append(newest, next), size+len(next.Old)+len(next.New)
		for len(newest) > historyChanges || size > pageBytes && len(newest) > 1 {
			size -= len(newest[0].Old) + len(newest[0].New)
			newest, answer.More = newest[1:], true
		}
		return ctx.Err() == nil
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	out := t.printer()
	answer.Changes = make([]change, len(newest))
	for i, kept := range newest {
		answer.Changes[i] = out.change(kept)
	}
	return c.reply(answer)
}

// rowKey reads a request for one row of a table with history.
func (c *call) rowKey() (t *table, key []keyplan.Arg, err error) {
	t, r, err := c.request()
	if err != nil {
		return nil, nil, err
	}
	primary := t.plan.Indexes[0]
	switch {
	case t.plan.Table.History == 0:
		return nil, nil, fmt.Errorf("%w: table %s keeps no history", errBadRequest, t.plan.Table.Name)
	case r.Index != "" || len(r.Eq) != len(primary.Fields):
		return nil, nil, fmt.Errorf("%w: give no index, and an eq for each field of the primary key", errBadRequest)
	}
	key = make([]keyplan.Arg, len(r.Eq))
	for field, text := range r.Eq {
		if key[field], err = primary.ParseValue(field, text); err != nil {
			return nil, nil, err
		}
	}
	return t, key, nil
}

// A watchEnd is the last line of a watch that has reached a bound. The client may start another.
type watchEnd struct {
	End string `json:"end"` // time, changes or lagged
}

// watch sends a line once it is in place, and then one for each change. A client that reads slowly
// lags, as any watcher would, and no writer waits for it.
func (c *call) watch() error {
	t, q, err := c.query()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, watchTime)
	defer cancel()
	c.w.Header().Set("Content-Type", "application/jsonl")
	c.w.Header().Set("X-Accel-Buffering", "no") // asks nginx to pass each line on at once

	out, sent := t.printer(), 0
	var sendErr error
	err = q.Watch(ctx, true, func(next engine.Change) bool {
		c.limitSending()
		sendErr = encode(c.w, out.change(next))
		if sendErr == nil && next.Last {
			sendErr = c.flush()
		}
		sent++
		return sendErr == nil && sent <= watchChanges
	})
	c.limitSending()
	// The client may have gone, so these writes may fail.
	switch err = cmp.Or(err, sendErr); {
	case sent == 0:
		return err
	case err == nil:
		_ = encode(c.w, watchEnd{"changes"})
	case errors.Is(err, errs.ErrLagged):
		_ = encode(c.w, watchEnd{"lagged"})
	case errors.Is(err, context.DeadlineExceeded):
		_ = encode(c.w, watchEnd{"time"})
	default:
		_ = encode(c.w, browse.Failure{Error: err.Error()})
	}
	return nil
}
