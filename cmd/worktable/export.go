package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
)

var exportCommand = command{
	name: "export", args: "DIR [TABLE]", summary: "print a table's rows as JSON Lines",
	details: "Prints each row of TABLE as one line of JSON, exactly and in the order in which rows are\n" +
		"stored. TABLE may be left out if the store has only one. It writes nothing to the store.",
	setup: func(flags *flag.FlagSet) action {
		file := flags.String("o", standardStream, "write to a new `file`")
		readable := flags.Bool("readable", false, "print UUIDs, prefixes, URLs and decimals as people write them, not in base64")
		return func(ctx context.Context, t *terminal, args []string) error {
			return t.reading(ctx, args[0], func(store *persist.Store) error {
				name, err := chooseTable(store, args[1:])
				if err != nil {
					return err
				}
				if *file == standardStream && isTerminal(t.out) {
					t.meter.silence() // the rows themselves show progress
				}
				return t.output(*file, args[0], func(w io.Writer) error { return export(ctx, store, name, *readable, w) })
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

func newPrinter(plan *keyplan.Plan, readable bool) *rowcodec.Printer {
	printer := plan.Printer()
	if readable {
		printer.Readable = rowjson.Readable
	}
	return printer
}

func export(ctx context.Context, store *persist.Store, name string, readable bool, w io.Writer) error {
	var printer *rowcodec.Printer
	return store.Scan(ctx, name, func(plan *keyplan.Plan, row string) error {
		if printer == nil {
			printer = newPrinter(plan, readable)
		}
		_, err := w.Write(printer.Line(row))
		return err
	})
}
