package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/schema"
)

var infoCommand = command{
	name: "info", args: "DIR", summary: "show tables, fields, indexes and sizes",
	details: "Shows each table with its fields, indexes, node kinds and sizes, and the work that a\n" +
		"checkpoint and a compaction have yet to do. It writes nothing to the store.\n" +
		"In place of DIR, give the URL of a running program's inspect page to see its tables in memory.",
	setup: func(flags *flag.FlagSet) action {
		asJSON := flags.Bool("json", false, "print JSON")
		header := headerFlag(flags)
		return func(ctx context.Context, t *terminal, args []string) error {
			if isURL(args[0]) {
				return t.remoteInfo(ctx, remote{args[0], header}, *asJSON)
			}
			return t.reading(ctx, args[0], func(store *persist.Store) error {
				info, err := store.Describe(ctx)
				switch {
				case info == nil:
					return err
				case *asJSON:
					return errors.Join(err, t.printJSON(info))
				}
				return errors.Join(err, t.printf("%s", formatInfo(args[0], info)))
			})
		}
	},
}

func formatInfo(dir string, info *persist.Info) string {
	var out strings.Builder
	fmt.Fprintf(&out, "store %s: format %d, %s, last commit %d\n", dir, info.Format, count(int64(len(info.Tables)), "table"), info.Event)
	fmt.Fprintf(&out, "%s on disk; debt: %s of log to checkpoint, %s of dead pages to compact\n",
		size(info.DiskBytes), size(info.LogBytes), size(info.CompactionDebt))
	for _, t := range info.Tables {
		fmt.Fprintf(&out, "\ntable %s: version %d, generation %d, %s", printable(t.Name), t.Version, t.Generation, count(t.Rows, "row"))
		if t.Auto {
			fmt.Fprintf(&out, ", last automatic key %d", t.Counter)
		}
		fmt.Fprintf(&out, "\n  pages: %s live and %s dead, in %s\n", size(t.RowBytes), size(t.DeadBytes), count(int64(t.Segments), "segment"))
		if t.Damage != "" {
			out.WriteString("  DAMAGED: its counts are incomplete\n")
		}
		columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(columns, "\n  FIELD\tTYPE")
		listFields(columns, "  ", t.Fields)
		for _, name := range slices.Sorted(maps.Keys(t.Types)) {
			listFields(columns, "  type ", []schema.Field{{Name: name, Type: t.Types[name]}})
		}
		fmt.Fprintln(columns, "\n  INDEX\tKIND\tFIELDS\tBACKEND\tENTRIES\tSIZE\tNODES")
		for i, x := range t.Indexes {
			fmt.Fprintln(columns, "  "+strings.Join(indexCells(x, i == 0), "\t"))
		}
		_ = columns.Flush() // a strings.Builder takes everything
	}
	return out.String()
}

// listFields also lists the fields of each struct that a field holds, however deep.
func listFields(w *tabwriter.Writer, prefix string, fields []schema.Field) {
	for _, f := range fields {
		name := prefix + printable(f.Name)
		fmt.Fprintf(w, "%s\t%s\n", name, printable(f.Type.String()))
		for typ := f.Type; typ != nil; typ = typ.Elem {
			if typ.Key != nil {
				listFields(w, name+".(key).", typ.Key.Fields)
			}
			listFields(w, name+".", typ.Fields)
		}
	}
}

func indexKind(primary, unique bool) string {
	switch {
	case primary:
		return "pk"
	case unique:
		return "unique"
	}
	return "index"
}

// indexOptions spells an index's options as its tag does, each after a comma.
func indexOptions(x schema.Index) (options string) {
	add := func(set bool, option string) {
		if set {
			options += "," + option
		}
	}
	listed := func(places []int) string {
		var fields []string
		for i, path := range x.Fields {
			if slices.Contains(places, i) {
				fields = append(fields, strings.Join(path, "."))
			}
		}
		return strings.Join(fields, "+")
	}
	add(x.Fold, "fold")
	add(len(x.Folded) > 0, "fold="+listed(x.Folded))
	add(len(x.Descending) > 0, "desc="+listed(x.Descending))
	add(x.OmitZero, "omitzero")
	add(x.KeepNil, "keepnil")
	add(x.Ref != "", "ref="+x.Ref)
	add(x.Cascade, "cascade")
	add(x.Expire && x.ExpireAfter == 0, "expire")
	add(x.ExpireAfter > 0, "expire="+x.ExpireAfter.String())
	return options
}

func indexCells(x persist.IndexInfo, primary bool) []string {
	var fields, nodes []string
	for _, path := range x.Fields {
		fields = append(fields, strings.Join(path, "."))
	}
	cells := []string{printable(x.Name), printable(indexKind(primary, x.Unique) + indexOptions(x.Index)), printable(strings.Join(fields, "+")), string(x.Backend)}
	if !x.Persist {
		return append(cells, "-", "-", "built at open")
	}
	// The names end in a number, so the shorter one comes first.
	for _, name := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(x.Nodes))), func(a, b string) int { return len(a) - len(b) }) {
		nodes = append(nodes, fmt.Sprintf("%s=%d", name, x.Nodes[name]))
	}
	if len(nodes) == 0 {
		nodes = []string{"-"}
	}
	return append(cells, strconv.FormatInt(x.Entries, 10), size(x.Bytes), strings.Join(nodes, " "))
}
