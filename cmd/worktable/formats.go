package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/importer"
	"github.com/worktable/worktable/internal/rowcsv"
	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// choiceFlag declares a flag that takes one of a few words.
func choiceFlag[T ~string](flags *flag.FlagSet, chosen *T, name, usage string, choices ...T) {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	flags.Func(name, usage+": `"+strings.Join(words, "|")+"`", func(text string) error {
		if *chosen = T(strings.ToLower(strings.TrimSpace(text))); !slices.Contains(choices, *chosen) {
			return fmt.Errorf("it must be one of %s", strings.Join(words, ", "))
		}
		return nil
	})
}

// formatFlag declares -format. The format is "" if the flag is absent.
func formatFlag(flags *flag.FlagSet) *importer.Format {
	format := new(importer.Format)
	choiceFlag(flags, format, "format", "the format of the rows, by default that of a file's extension, or else JSON", importer.JSON, importer.CSV, importer.TSV)
	return format
}

func formatOf(file string) importer.Format {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".csv":
		return importer.CSV
	case ".tsv", ".tab":
		return importer.TSV
	}
	return importer.JSON
}

// newPrinter also prints the results of methods that the primary key has, which an import could not compute.
func newPrinter(plan *keyplan.Plan, readable bool) *rowcodec.Printer {
	printer := plan.Printer()
	printer.Results = map[string]bool{}
	for _, path := range plan.Table.Indexes[0].Fields {
		printer.Results[path[0]] = true
	}
	if readable {
		printer.Readable = rowjson.Readable
	}
	return printer
}

// A lineWriter takes rows as lines of JSON, and writes them in some format.
type lineWriter func(line []byte) error

// newLineWriter returns the writer of a format. That of a sheet has written its header.
func newLineWriter(w io.Writer, format importer.Format, table *schema.Table) (lineWriter, error) {
	separator, isSheet := map[importer.Format]byte{importer.CSV: ',', importer.TSV: '\t'}[format]
	if !isSheet {
		return func(line []byte) error {
			_, err := w.Write(line)
			return err
		}, nil
	}
	sheet := rowcsv.NewWriter(w, separator, table)
	if table.Indexes == nil { // a running program's, whose first row tells which fields it shows
		return sheet.Row, nil
	}
	var names []string
	for _, c := range rowjson.Columns(table) {
		isKey := slices.ContainsFunc(table.Indexes[0].Fields, func(path []string) bool { return path[0] == c.Path[0] })
		if isKey || !(schema.Field{Name: c.Path[0]}).IsMethod() {
			names = append(names, c.Path[0])
		}
	}
	return sheet.Row, sheet.Header(names)
}

// remoteLineWriter learns the types of a table's fields from a running program, if a sheet needs them.
func remoteLineWriter(ctx context.Context, w io.Writer, format importer.Format, program remote, table string) (lineWriter, error) {
	var info browse.Info
	if format == importer.CSV || format == importer.TSV {
		if err := program.get(ctx, "info", nil, &info); err != nil {
			return nil, err
		}
	}
	row := &schema.Type{Kind: schema.Struct}
	for _, t := range info.Tables {
		for _, f := range t.Fields {
			if typ := sheetType(f.Type); typ != nil && strings.EqualFold(t.Name, table) {
				row.Fields = append(row.Fields, schema.Field{Name: f.Name, Type: typ})
			}
		}
	}
	return newLineWriter(w, format, &schema.Table{Row: row})
}

// sheetType reads the name of a type whose cells can be more than the text of their JSON. It returns nil for others.
func sheetType(name string) *schema.Type {
	if target, isPointer := strings.CutPrefix(name, "*"); isPointer {
		if elem := sheetType(target); elem != nil {
			return &schema.Type{Kind: schema.Pointer, Elem: elem}
		}
		return nil
	}
	for _, kind := range []schema.Kind{schema.String, schema.Bytes, schema.Any, schema.JSON, schema.Binary, schema.Proto, schema.Codec} {
		typ := &schema.Type{Kind: kind, Name: strings.TrimSuffix(name, " ("+string(kind)+")")}
		if typ.String() == name {
			return typ
		}
	}
	return nil
}
