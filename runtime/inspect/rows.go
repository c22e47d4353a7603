package inspect

import (
	"context"
	"fmt"
	"strconv"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
)

const (
	defaultPage = 100
	// pageBytes bounds the encoded rows of an answer, which has at least one row all the same.
	pageBytes = 4 << 20
)

// rows lets go of its snapshot before it sends anything, so a slow client keeps no old rows alive.
func (c *call) rows() error {
	t, r, err := c.request()
	if err != nil {
		return err
	}
	limit, err := c.limit()
	if err != nil {
		return err
	}
	token, err := t.unseal(c.parameters.Get("page"))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, callTime)
	defer cancel()
	var rows []string
	var next string
	err = r.Read(ctx, &t.handle, func(q engine.Query) (err error) {
		rows, next, err = q.Page(token, limit)
		for err == nil && fitting(rows) < len(rows) {
			rows, next, err = q.Page(token, fitting(rows))
		}
		return err
	})
	if err != nil {
		return err
	}
	page, out := browse.Page{Rows: make([]browse.Row, len(rows)), Next: t.seal(next), At: r.At.UTC()}, t.printer()
	for i, row := range rows {
		page.Rows[i] = out.Row(row)
	}
	return c.reply(page)
}

// fitting returns how many of the rows, from the first on, make an answer.
func fitting(rows []string) int {
	size := 0
	for i, row := range rows {
		size += len(row)
		if size > pageBytes && i > 0 {
			return i
		}
	}
	return len(rows)
}

func (c *call) limit() (int, error) {
	if !c.parameters.Has("limit") {
		return defaultPage, nil
	}
	limit, err := strconv.Atoi(c.parameters.Get("limit"))
	if err != nil || limit < 1 {
		return 0, fmt.Errorf("%w: limit must be a whole number from 1 up", errBadRequest)
	}
	return min(limit, browse.MaxPage), nil
}

// count walks the rows itself, since the engine's Count cannot be stopped.
func (c *call) count() error {
	const rowsPerCheck = 1024
	t, r, err := c.request()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, callTime)
	defer cancel()
	n := 0
	err = r.Read(ctx, &t.handle, func(q engine.Query) error {
		for range q.Each {
			if n%rowsPerCheck == 0 && ctx.Err() != nil {
				return fmt.Errorf("counting was stopped after %d rows; narrow the query: %w", n, ctx.Err())
			}
			n++
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.reply(browse.Count{Count: n})
}
