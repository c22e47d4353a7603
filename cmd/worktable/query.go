package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/importer"
	"github.com/worktable/worktable/persist"
)

var queryCommand = command{
	name: "query", args: "DIR|URL TABLE", summary: "print the rows that an index selects",
	details: "Prints rows of TABLE in the order of an index. Each -eq fixes the index's next\n" +
		"field, and -from, -to and -prefix bound the one after those. It reads a store's directory,\n" +
		"or a running program through the URL of its inspect page.",
	setup: func(flags *flag.FlagSet) action {
		q := query{limit: math.MaxInt}
		q.declare(flags)
		header := headerFlag(flags)
		return func(ctx context.Context, t *terminal, args []string) error {
			q.Table = args[1]
			if isURL(args[0]) {
				return q.runRemote(ctx, t, remote{args[0], header})
			}
			return t.frozen(ctx, args[0], func(opts persist.Options) error { return q.runStored(ctx, t, args[0], opts) })
		}
	},
}

type query struct {
	browse.Request
	limit  int
	count  bool
	format *importer.Format
}

func (q *query) declare(flags *flag.FlagSet) {
	bound := func(name string, value **string, usage string) {
		flags.Func(name, usage, func(text string) error {
			*value = &text
			return nil
		})
	}
	flags.StringVar(&q.Index, "index", "", "the `name` of the index (default: the primary key)")
	flags.Func("eq", "the `value` of the index's next field; may be repeated", func(text string) error {
		q.Eq = append(q.Eq, text)
		return nil
	})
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
	q.format = formatFlag(flags)
	flags.BoolVar(&q.count, "count", false, "print the number of rows instead")
}

func (q query) runStored(ctx context.Context, t *terminal, dir string, opts persist.Options) (err error) {
	plans, err := storedPlans(ctx, dir, opts)
	if err != nil {
		return err
	}
	plan, err := browse.FindPlan(plans, q.Table)
	if err != nil {
		return err
	}
	if n, err := q.IndexNumber(plan); err == nil && n > 0 && plan.Indexes[n].UsesMethod() && plan.Table.Imported() > 0 {
		return errors.New("the index lacks the imported rows, until the program's next open computes their keys")
	}
	db, err := browse.Load(ctx, dir, plan, plans, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	table := db.Live().Handle(0)
	rows, err := q.Query(&table)
	if err != nil {
		return err
	}
	if q.count {
		return t.printf("%d\n", min(rows.Count(), q.limit))
	}
	rows.Limit(q.limit)
	t.meter.clear()
	printer := newPrinter(plan, true)
	return buffered(t.out, func(w io.Writer) error {
		write, err := newLineWriter(w, *q.format, plan.Table)
		if err != nil {
			return err
		}
		for row := range rows.Each {
			if err := write(printer.Line(row)); err != nil || ctx.Err() != nil {
				return errors.Join(err, ctx.Err())
			}
		}
		return nil
	})
}

// runRemote asks for a page at a time, so the rows are not all of one instant.
func (q query) runRemote(ctx context.Context, t *terminal, program remote) error {
	parameters := q.Values()
	if q.count {
		var answer browse.Count
		if err := program.get(ctx, "count", parameters, &answer); err != nil {
			return err
		}
		return t.printf("%d\n", min(answer.Count, q.limit))
	}
	return buffered(t.out, func(w io.Writer) error {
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
	})
}
