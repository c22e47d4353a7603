package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// printf writes a result, clear of the progress line.
func (t *terminal) printf(format string, args ...any) error {
	t.meter.clear()
	_, err := fmt.Fprintf(t.out, format, args...)
	return err
}

func (t *terminal) printJSON(v any) error {
	text, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return t.printf("%s\n", text)
}

// printable quotes a name from a store if a terminal would act on any of it.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func size(bytes int64) string {
	if bytes < 1<<10 {
		return fmt.Sprint(bytes, " B")
	}
	scaled, units := float64(bytes)/(1<<10), "KMGTPE"
	for scaled >= 1<<10 {
		scaled, units = scaled/(1<<10), units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", scaled, units[0])
}
