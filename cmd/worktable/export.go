package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/importer"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
)

var exportCommand = command{
	name: "export", args: "DIR|URL [TABLE]", summary: "print a table's rows as JSON Lines, CSV or TSV",
	details: "Prints each row of TABLE exactly, and in the order in which rows are stored.\n" +
		"TABLE may be left out if the store has only one. It writes nothing to the store.\n" +
		"With -at or a URL, rows come in key order. A URL gives the readable form, without hidden fields.",
	setup: func(flags *flag.FlagSet) action {
		file := flags.String("o", standardStream, "write to a new `file`")
		format := formatFlag(flags)
		readable := flags.Bool("readable", false, "print UUIDs, prefixes, URLs and decimals as people write them, not in base64, as a sheet always has them")
		at, header := timeFlag(flags, "at", atUsage), headerFlag(flags)
		return func(ctx context.Context, t *terminal, args []string) error {
			*format = cmp.Or(*format, formatOf(*file))
			if isURL(args[0]) || !at.IsZero() {
				q := query{Request: browse.Request{At: *at}, limit: math.MaxInt, format: format, readable: *readable || *format != importer.JSON}
				return q.export(ctx, t, args, header, *file)
			}
			return t.reading(ctx, args[0], func(store *persist.Store) error {
				name, err := chooseTable(store, args[1:])
				if err != nil {
					return err
				}
				if *file == standardStream && isTerminal(t.out) {
					t.meter.silence() // the rows themselves show progress
				}
				return t.output(*file, args[0], func(w io.Writer) error {
					return export(ctx, store, name, *format, *readable, w)
				})
			})
		}
	},
}

// export is for the rows that cannot be copied straight from a store's files.
func (q query) export(ctx context.Context, t *terminal, args []string, header http.Header, file string) error {
	place := args[0]
	switch {
	case len(args) > 1:
		q.Table = args[1]
	case isURL(place):
		return usageError{errors.New("TABLE is missing")}
	default:
		err := t.reading(ctx, place, func(store *persist.Store) (err error) {
			q.Table, err = chooseTable(store, nil)
			return err
		})
		if err != nil {
			return err
		}
	}
	if isURL(place) {
		fmt.Fprintln(t.err, "worktable export: a program leaves out its hidden fields; export its directory for a whole copy")
	}
	return t.output(file, place, func(w io.Writer) error { return q.run(ctx, t, place, header, w) })
}

func chooseTable(store *persist.Store, named []string) (string, error) {
	if len(named) > 0 {
		return named[0], nil
	}
	for _, plan := range store.Tables() {
		named = append(named, plan.Table.Name)
	}
	if len(named) != 1 {
		return "", usageError{fmt.Errorf("TABLE is missing, and the store has %s: %s",
			count(int64(len(named)), "table"), printable(strings.Join(named, ", ")))}
	}
	return named[0], nil
}

func export(ctx context.Context, store *persist.Store, name string, format importer.Format, readable bool, w io.Writer) error {
	plan, err := browse.FindPlan(store.Tables(), name)
	if err != nil {
		return err
	}
	write, err := newLineWriter(w, format, plan.Table)
	if err != nil {
		return err
	}
	printer := newPrinter(plan, readable || format != importer.JSON)
	return store.Scan(ctx, plan.Table.Name, func(_ *keyplan.Plan, row string) error { return write(printer.Line(row)) })
}
