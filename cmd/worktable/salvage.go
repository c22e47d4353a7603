package main

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/wal/errs"
)

// shownItems is how much of a list the text report has.
const shownItems = 20

var salvageCommand = command{
	name: "salvage", args: "DIR NEWDIR", summary: "copy what is left of a damaged store",
	details: "Copies every row of DIR that still checks out into a new store in NEWDIR, which must be\n" +
		"missing or empty, and says what was lost. It writes nothing to DIR. If rows were lost or\n" +
		"may be out of date, the new store is made all the same and the exit code is 3.",
	setup: func(flags *flag.FlagSet) action {
		asJSON := flags.Bool("json", false, "print JSON, with every key")
		return func(ctx context.Context, t *terminal, args []string) error {
			if err := refuseInside(args[1], args[0]); err != nil {
				return err
			}
			report, err := persist.Salvage(ctx, args[0], args[1], t.options())
			switch {
			case err != nil:
			case *asJSON:
				err = t.printJSON(report)
			default:
				err = t.printf("%s", formatSalvage(report))
			}
			if err == nil && !report.Whole() {
				err = fmt.Errorf("%w, and not everything could be saved; %s is a sound store of the rest", errs.ErrCorrupt, args[1])
			}
			return err
		}
	},
}

func formatSalvage(report *persist.SalvageReport) string {
	var out strings.Builder
	if len(report.Damage) > 0 {
		fmt.Fprintf(&out, "damage:\n  %s\n", shortList(report.Damage, "\n  "))
	}
	for _, t := range report.Tables {
		fmt.Fprintf(&out, "table %s: copied %s\n", printable(t.Name), count(t.Copied, "row"))
		if t.Lost > 0 && len(t.LostKeys) == 0 {
			fmt.Fprintf(&out, "  lost about %s, whose keys are unknown\n", count(t.Lost, "row"))
		}
		listKeys := func(format string, keys []string) {
			if len(keys) > 0 {
				fmt.Fprintf(&out, format, count(int64(len(keys)), "row"), shortList(keys, ", "))
			}
		}
		listKeys("  lost %s: %s\n", t.LostKeys)
		listKeys("  copied %s that may be out of date or deleted: %s\n", t.SuspectKeys)
		listKeys("  left out %s whose unique key a newer row has: %s\n", t.DisplacedKeys)
	}
	if report.LostCommits {
		out.WriteString("commits may be lost from the log: in any table, rows may be missing, out of date or deleted since\n")
	}
	if report.Whole() {
		out.WriteString("nothing was lost\n")
	}
	return out.String()
}

func shortList(items []string, separator string) string {
	if len(items) <= shownItems {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more (-json lists all)", strings.Join(items[:shownItems], separator), separator, len(items)-shownItems)
}
