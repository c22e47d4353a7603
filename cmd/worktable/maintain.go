package main

import (
	"context"
	"flag"

	"github.com/worktable/worktable/persist"
)

var compactCommand = command{
	name: "compact", args: "DIR", summary: "fold the log and free dead space",
	details: "Folds the log into the checkpoint, and frees the space of overwritten and deleted rows.",
	setup: withoutFlags(func(ctx context.Context, t *terminal, args []string) error {
		return t.writing(ctx, args[0], func(store *persist.Store) error {
			before := store.Stats().DiskBytes
			if err := store.Checkpoint(ctx); err != nil {
				return err
			}
			if err := store.Compact(ctx); err != nil {
				return err
			}
			return t.printf("compacted %s from %s to %s\n", args[0], size(before), size(store.Stats().DiskBytes))
		})
	}),
}

var renameCommand = command{
	name: "rename", args: "DIR OLD NEW", summary: "give a table another name",
	details: "Renames table OLD to NEW, which must not be stored already. No row is rewritten.",
	setup: withoutFlags(func(ctx context.Context, t *terminal, args []string) error {
		return t.changeNames(ctx, args[0], func(store *persist.Store) error {
			if err := store.RenameTable(args[1], args[2]); err != nil {
				return err
			}
			return t.printf("renamed table %s to %s\n", args[1], args[2])
		})
	}),
}

func withoutFlags(act action) func(*flag.FlagSet) action {
	return func(*flag.FlagSet) action { return act }
}
