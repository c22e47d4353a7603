package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
)

var historyCommand = command{
	name: "history", args: "DIR|URL TABLE", summary: "print the changes that a table has kept",
	details: "Prints the kept changes of TABLE as JSON Lines, oldest first. Each has its time, the row before\n" +
		"and after, and the paths that changed. Each -eq fixes the next field of the primary key.",
	setup: func(flags *flag.FlagSet) action {
		var r browse.Request
		equalFlag(flags, &r, "the `value` of the primary key's next field")
		timeVar(flags, &r.Since, "since", "leave out the changes before a `time`")
		header := headerFlag(flags)
		return func(ctx context.Context, t *terminal, args []string) error {
			r.Table = args[1]
			return buffered(t.out, func(w io.Writer) error {
				out := json.NewEncoder(w)
				out.SetEscapeHTML(false)
				if isURL(args[0]) {
					return remote{args[0], header}.read(ctx, "changes", r.Values(), func(in *json.Decoder) error { return copyChanges(out, in) })
				}
				return t.withTable(ctx, args[0], r.Table, func(table *engine.Handle) error { return printChanges(ctx, out, r, table) })
			})
		}
	},
}

func printChanges(ctx context.Context, out *json.Encoder, r browse.Request, table *engine.Handle) error {
	printer := browse.NewPrinter(table.Table().Plan(), nil)
	var writeErr error
	err := r.History(ctx, table, func(c engine.Change) bool {
		writeErr = out.Encode(printer.Change(c))
		return writeErr == nil
	})
	return cmp.Or(err, writeErr)
}

// copyChanges fails unless the program says that it has sent them all.
func copyChanges(out *json.Encoder, in *json.Decoder) error {
	for {
		var line struct {
			browse.Change
			browse.Failure
			End string `json:"end"`
		}
		switch err := in.Decode(&line); {
		case err != nil:
			return fmt.Errorf("the answer breaks off: %w", err)
		case line.Error != "":
			return errors.New(printable(line.Error))
		case line.End != "":
			return nil
		}
		if err := out.Encode(line.Change); err != nil {
			return err
		}
	}
}
