package main

import (
	"context"
	"flag"
	"os"

	"github.com/worktable/worktable/internal/importer"
)

var importCommand = command{
	name: "import", args: "DIR TABLE FILE", summary: "add rows from JSON Lines, all or none",
	details: "Adds a row to TABLE for each line of FILE, or of standard input if FILE is -. It reads what\n" +
		"export and query print. If any line is refused, the store stays as it was.",
	setup: func(flags *flag.FlagSet) action {
		upsert := flags.Bool("upsert", false, "let a row replace the one that has its primary key")
		return func(ctx context.Context, t *terminal, args []string) error {
			job := importer.Job{Dir: args[0], Table: args[1], Input: t.in, Upsert: *upsert, Progress: t.meter.show}
			if args[2] != standardStream {
				file, err := os.Open(args[2])
				if err != nil {
					return err
				}
				defer func() { _ = file.Close() }() // it was only read
				info, err := file.Stat()
				if err != nil {
					return err
				}
				job.Input, job.InputBytes = file, info.Size()
			}
			result, err := job.Run(ctx)
			if err != nil {
				return err
			}
			return t.printf("imported %s into %s: %d added, %d replaced\n",
				count(result.Added+result.Replaced, "row"), printable(args[1]), result.Added, result.Replaced)
		}
	},
}
