package main

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/wal/errs"
)

var verifyCommand = command{
	name: "verify", args: "DIR", summary: "check every checksum, row and index",
	details: "Checks every file against its checksums, every row against its table's description, every\n" +
		"stored index against the rows, and every reference. It writes nothing to the store. Damage\n" +
		"gives exit code 3.",
	setup: func(flags *flag.FlagSet) action {
		asJSON := flags.Bool("json", false, "print JSON, also if the check fails")
		return func(ctx context.Context, t *terminal, args []string) error {
			v, err := verify(ctx, t, args[0])
			if *asJSON {
				return errors.Join(err, t.printJSON(v))
			}
			if v.Damaged {
				return fmt.Errorf("%w\n\"worktable salvage\" copies what is left into a new store", err)
			}
			if err != nil {
				return err
			}
			return t.printf("ok: %s, %s, %s\n", count(int64(v.Tables), "table"), count(v.Rows, "row"), size(v.Bytes))
		}
	},
}

type verdict struct {
	OK      bool   `json:"ok"`
	Damaged bool   `json:"damaged"` // as opposed to locked, missing or unreadable
	Error   string `json:"error,omitempty"`
	Tables  int    `json:"tables"`
	Rows    int64  `json:"rows"`
	Bytes   int64  `json:"bytes"`
}

func verify(ctx context.Context, t *terminal, dir string) (v verdict, err error) {
	err = t.reading(ctx, dir, func(store *persist.Store) error {
		if err := store.Verify(ctx); err != nil {
			return err
		}
		// Describe applies the log to the indexes, as opening the store would.
		info, err := store.Describe(ctx)
		if err != nil {
			return err
		}
		v.Tables, v.Bytes = len(info.Tables), info.DiskBytes
		for _, table := range info.Tables {
			v.Rows += table.Rows
		}
		return store.VerifyReferences(ctx)
	})
	v.OK = err == nil
	if !v.OK {
		v.Damaged, v.Error = errors.Is(err, errs.ErrCorrupt), err.Error()
	}
	return v, err
}
