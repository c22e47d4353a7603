package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/internal/importer"
	"github.com/worktable/worktable/persist"
)

var queryCommand = command{
	name: "query", args: "DIR|URL TABLE", summary: "print the rows that an index selects",
	details: "Prints rows of TABLE in the order of an index. Each -eq fixes the index's next\n" +
		"field, and -from, -to and -prefix bound the one after those. It reads a store's directory,\n" +
		"or a running program through the URL of its inspect page.",
	setup: func(flags *flag.FlagSet) action {
		q := query{limit: math.MaxInt, readable: true}
		q.declare(flags)
		header := headerFlag(flags)
		return func(ctx context.Context, t *terminal, args []string) error {
			q.Table = args[1]
			return buffered(t.out, func(w io.Writer) error { return q.run(ctx, t, args[0], header, w) })
		}
	},
}

type query struct {
	browse.Request
	limit    int
	count    bool
	format   *importer.Format
	readable bool
}

func (q *query) declare(flags *flag.FlagSet) {
	bound := func(name string, value **string, usage string) {
		flags.Func(name, usage, func(text string) error {
			*value = &text
			return nil
		})
	}
	flags.StringVar(&q.Index, "index", "", "the `name` of the index (default: the primary key)")
	equalFlag(flags, &q.Request, "the `value` of the index's next field")
	bound("from", &q.From, "the least `value` to include")
	bound("to", &q.To, "the greatest `value` to include")
	bound("prefix", &q.Prefix, "the `text` that the value starts with")
	flags.BoolVar(&q.Desc, "desc", false, "reverse the order")
	flags.Func("limit", "stop after `n` rows (default: no limit)", func(text string) (err error) {
		if q.limit, err = strconv.Atoi(strings.TrimSpace(text)); err != nil || q.limit < 0 {
			return errors.New("it must be a whole number from 0 up")
		}
		return nil
	})
	timeVar(flags, &q.At, "at", atUsage)
	q.format = formatFlag(flags)
	flags.BoolVar(&q.count, "count", false, "print the number of rows instead")
}

const atUsage = "read the rows as they were at a `time`, if the table keeps history"

func equalFlag(flags *flag.FlagSet, r *browse.Request, usage string) {
	flags.Func("eq", usage+"; may be repeated", func(text string) error {
		r.Eq = append(r.Eq, text)
		return nil
	})
}

// run reads a directory or a URL.
func (q query) run(ctx context.Context, t *terminal, place string, header http.Header, w io.Writer) error {
	if isURL(place) {
		return q.runRemote(ctx, remote{place, header}, w)
	}
	return t.withTable(ctx, place, q.Table, func(table *engine.Handle) error {
		plan := table.Table().Plan()
		if n, err := q.IndexNumber(plan); err == nil && n > 0 && plan.Indexes[n].UsesMethod() && plan.Table.Imported() > 0 {
			return errors.New("the index lacks the imported rows, until the program's next open computes their keys")
		}
		return q.Read(ctx, table, func(rows engine.Query) error { return q.print(ctx, rows, w) })
	})
}

// withTable runs work on a stored table, which it has loaded into memory.
func (t *terminal) withTable(ctx context.Context, dir, name string, work func(*engine.Handle) error) error {
	return t.frozen(ctx, dir, func(opts persist.Options) error {
		plans, err := storedPlans(ctx, dir, opts)
		if err != nil {
			return err
		}
		plan, err := browse.FindPlan(plans, name)
		if err != nil {
			return err
		}
		db, err := browse.Load(ctx, dir, plan, plans, opts)
		if err != nil {
			return err
		}
		t.meter.clear()
		return errors.Join(work(new(db.Live().Handle(0))), db.Close())
	})
}

func (q query) print(ctx context.Context, rows engine.Query, w io.Writer) error {
	if q.count {
		_, err := fmt.Fprintln(w, min(rows.Count(), q.limit))
		return err
	}
	rows.Limit(q.limit)
	plan := rows.Table().Plan()
	write, err := newLineWriter(w, *q.format, plan.Table)
	if err != nil {
		return err
	}
	printer := newPrinter(plan, q.readable)
	for row := range rows.Each {
		if err := write(printer.Line(row)); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	return nil
}

// runRemote asks for a page at a time, so the rows are all of one instant only if they are of the past.
func (q query) runRemote(ctx context.Context, program remote, w io.Writer) error {
	parameters := q.Values()
	if q.count {
		var answer browse.Count
		if err := program.get(ctx, "count", parameters, &answer); err != nil {
			return err
		}
		_, err := fmt.Fprintln(w, min(answer.Count, q.limit))
		return err
	}
	write, err := remoteLineWriter(ctx, w, *q.format, program, q.Table)
	if err != nil {
		return err
	}
	for left := q.limit; ; {
		parameters.Set("limit", strconv.Itoa(max(1, min(left, browse.MaxPage))))
		var page browse.Page
		if err := program.get(ctx, "rows", parameters, &page); err != nil {
			return err
		}
		for _, row := range page.Rows[:min(left, len(page.Rows))] {
			if err := write(append(row.Row, '\n')); err != nil {
				return err
			}
		}
		left -= len(page.Rows)
		if left <= 0 || page.Next == "" {
			return nil
		}
		parameters.Set("page", page.Next)
	}
}
