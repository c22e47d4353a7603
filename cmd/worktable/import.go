package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"
	_ "time/tzdata" // for -zone, on a machine that has no zones

	"golang.org/x/text/encoding/htmlindex"

	"github.com/worktable/worktable/internal/importer"
	"github.com/worktable/worktable/internal/rowcsv"
	"github.com/worktable/worktable/internal/rowjson"
)

var importCommand = command{
	name: "import", args: "DIR TABLE FILE [...]", summary: "add rows from JSON, CSV or TSV, all or none",
	details: "Adds the rows of FILE to TABLE, or those of standard input if FILE is -. More pairs of TABLE and FILE\n" +
		"may follow, whose rows may refer to each other. If any row is refused, the store stays as it was.\n" +
		"Where a value has two readings, the error names the flag that settles it.",
	setup: func(flags *flag.FlagSet) action {
		var job importer.Job
		format := formatFlag(flags)
		declareImport(flags, &job)
		return func(ctx context.Context, t *terminal, args []string) error {
			job.Dir, job.Progress = args[0], t.meter.show
			return t.importFiles(ctx, job, *format, args[1:])
		}
	},
}

func declareImport(flags *flag.FlagSet, job *importer.Job) {
	flags.BoolVar(&job.Upsert, "upsert", false, "let a row replace the one that has its primary key")
	choiceFlag(flags, &job.Values.From, "from", "what wrote the JSON: this command, or Go's encoding/json", rowjson.FromExport, rowjson.FromGo)
	choiceFlag(flags, &job.Sheets.Decimal, "decimal", "the decimal mark of a sheet", rowcsv.Point, rowcsv.Comma)
	choiceFlag(flags, &job.Sheets.Dates, "dates", "the order of a sheet's dates", rowcsv.DayFirst, rowcsv.MonthFirst, rowcsv.YearFirst)
	flags.Func("zone", "the time `zone` of times that have none, such as Europe/Berlin or Local (default: UTC)", func(name string) (err error) {
		job.Values.Zone, err = time.LoadLocation(strings.TrimSpace(name))
		return err
	})
	flags.Func("encoding", "the `name` of the text's encoding, such as windows-1252 (default: UTF-8)", func(name string) (err error) {
		job.Encoding, err = htmlindex.Get(name)
		return err
	})
	flags.Func("ignore", "the `name` of a column or member to leave out; may be repeated", func(name string) error {
		job.Values.Ignore = append(job.Values.Ignore, name)
		return nil
	})
}

// importFiles takes the names of tables and of their files in turn.
func (t *terminal) importFiles(ctx context.Context, job importer.Job, format importer.Format, pairs []string) error {
	if len(pairs)%2 != 0 {
		return usageError{fmt.Errorf("the FILE for table %s is missing", printable(pairs[len(pairs)-1]))}
	}
	readsInput := false
	for i := 0; i < len(pairs); i += 2 {
		name := pairs[i+1]
		input := importer.Input{Table: pairs[i], Format: cmp.Or(format, formatOf(name)), Text: t.in}
		if len(pairs) > 2 {
			input.Name = printable(name)
		}
		if name == standardStream && readsInput {
			return usageError{errors.New("only one FILE can be -")}
		} else if name == standardStream {
			readsInput = true
		} else {
			file, err := os.Open(name)
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }() // it was only read
			info, err := file.Stat()
			if err != nil {
				return err
			}
			input.Text, input.Bytes = file, info.Size()
		}
		job.Inputs = append(job.Inputs, input)
	}
	results, err := job.Run(ctx)
	for i, result := range results {
		err = errors.Join(err, t.printf("imported %s into %s: %d added, %d replaced\n",
			count(result.Added+result.Replaced, "row"), printable(job.Inputs[i].Table), result.Added, result.Replaced))
	}
	return err
}
