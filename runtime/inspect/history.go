package inspect

import (
	"cmp"
	"context"
	"fmt"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
)

// historyChanges is how many of a row's newest changes an answer has.
const historyChanges = 100

// A tail keeps the newest of the changes that it is given: at most limit, and what fits an answer.
type tail struct {
	limit   int
	changes []engine.Change // oldest first
	size    int
	dropped int
}

func weight(c engine.Change) int { return len(c.Old) + len(c.New) + len(c.Outside) }

func (t *tail) add(c engine.Change) {
	t.changes, t.size = append(t.changes, c), t.size+weight(c)
	for len(t.changes) > t.limit || t.size > pageBytes && len(t.changes) > 1 {
		t.size -= weight(t.changes[0])
		t.changes[0] = engine.Change{}
		t.changes = t.changes[1:]
		t.dropped++
	}
}

func (t *tail) print(out *browse.Printer) []browse.Change {
	printed := make([]browse.Change, len(t.changes))
	for i, c := range t.changes {
		printed[i] = out.Change(c)
	}
	return printed
}

// history answers with the newest changes of one row.
func (c *call) history() error {
	t, r, err := c.request()
	if err != nil {
		return err
	}
	if number, _ := r.IndexNumber(t.plan); number != 0 || len(r.Eq) != len(t.plan.Indexes[0].Fields) {
		return fmt.Errorf("%w: give no other index, and an eq for each field of the primary key", errBadRequest)
	}
	ctx, cancel := context.WithTimeout(c.ctx, callTime)
	defer cancel()
	newest := tail{limit: historyChanges}
	err = r.History(ctx, &t.handle, func(next engine.Change) bool {
		newest.add(next)
		return ctx.Err() == nil
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return c.reply(struct {
		Changes []browse.Change `json:"changes"` // oldest first
		More    bool            `json:"more"`    // there are older ones
	}{newest.print(t.printer()), newest.dropped > 0})
}

// changes sends a line for each kept change of a query's rows. It holds nothing of the table while it waits for the client.
func (c *call) changes() error {
	t, r, err := c.request()
	if err != nil {
		return err
	}
	out, lines := t.printer(), c.lines()
	err = r.History(c.ctx, &t.handle, func(next engine.Change) bool { return lines.send(out.Change(next), false) })
	return lines.finish(browse.End{End: "done"}, err)
}
