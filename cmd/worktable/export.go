package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/importer"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
)

var exportCommand = command{
	name: "export", args: "DIR [TABLE]", summary: "print a table's rows as JSON Lines, CSV or TSV",
	details: "Prints each row of TABLE exactly, and in the order in which rows are stored.\n" +
		"TABLE may be left out if the store has only one. It writes nothing to the store.",
	setup: func(flags *flag.FlagSet) action {
		file := flags.String("o", standardStream, "write to a new `file`")
		format := formatFlag(flags)
		readable := flags.Bool("readable", false, "print UUIDs, prefixes, URLs and decimals as people write them, not in base64, as a sheet always has them")
		return func(ctx context.Context, t *terminal, args []string) error {
			return t.reading(ctx, args[0], func(store *persist.Store) error {
				name, err := chooseTable(store, args[1:])
				if err != nil {
					return err
				}
				if *file == standardStream && isTerminal(t.out) {
					t.meter.silence() // the rows themselves show progress
				}
				return t.output(*file, args[0], func(w io.Writer) error {
					return export(ctx, store, name, cmp.Or(*format, formatOf(*file)), *readable, w)
				})
			})
		}
	},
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
