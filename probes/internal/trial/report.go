package trial

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Unit writes a value for people.
type Unit func(float64) string

const missing = "-"

// Number writes three significant digits, and all the digits before the point.
func Number(v float64) string {
	decimals := 0
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return missing
	case size == 0:
	case size < 0.1:
		decimals = 3
	case size < 10:
		decimals = 2
	case size < 100:
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// Nanos writes a time given in nanoseconds.
func Nanos(v float64) string { return scaled(v, 1000, " ns", " µs", " ms", " s") }

// Bytes writes a size given in bytes.
func Bytes(v float64) string { return scaled(v, 1024, " B", " KiB", " MiB", " GiB") }

// Times writes a ratio.
func Times(v float64) string { return scaled(v, 1, "x") }

// Percent writes a fraction as a percentage.
func Percent(v float64) string { return scaled(100*v, 1, "%") }

func scaled(v, step float64, suffixes ...string) string {
	if math.IsNaN(v) {
		return missing
	}
	for len(suffixes) > 1 && math.Abs(v) >= step {
		v, suffixes = v/step, suffixes[1:]
	}
	return Number(v) + suffixes[0]
}

// Count writes a count with commas between thousands.
func Count(n int) string {
	text := strconv.Itoa(n)
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// AtLeast holds a figure against a lower bound: "3.10x (at least 2.00x): pass".
func AtLeast(got, bound float64, unit Unit) string {
	return verdict(got, "at least", bound, got >= bound, unit)
}

// AtMost holds a figure against an upper bound: "240 B (at most 220 B): MISS".
func AtMost(got, bound float64, unit Unit) string {
	return verdict(got, "at most", bound, got <= bound, unit)
}

func verdict(got float64, relation string, bound float64, met bool, unit Unit) string {
	outcome := "MISS"
	switch {
	case math.IsNaN(got):
		outcome = "not measured"
	case met:
		outcome = "pass"
	}
	return fmt.Sprintf("%s (%s %s): %s", unit(got), relation, unit(bound), outcome)
}

// A Table is printed as Markdown, padded so that it also reads well on a terminal.
type Table struct{ rows [][]string }

// NewTable starts a table with its column headings.
func NewTable(headings ...string) *Table { return &Table{rows: [][]string{headings}} }

// Add appends a row. A short row is filled out with empty cells.
func (t *Table) Add(cells ...string) { t.rows = append(t.rows, cells) }

// Print writes the table and a blank line.
func (t *Table) Print(w io.Writer) {
	var widths []int
	for _, row := range t.rows {
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 1)
			}
			widths[column] = max(widths[column], utf8.RuneCountInString(cell))
		}
	}
	for number, row := range t.rows {
		for column, width := range widths {
			cell := ""
			if column < len(row) {
				cell = row[column]
			}
			fmt.Fprintf(w, "| %-*s ", width, cell)
		}
		fmt.Fprintln(w, "|")
		if number == 0 {
			for _, width := range widths {
				fmt.Fprint(w, "|", strings.Repeat("-", width+2))
			}
			fmt.Fprintln(w, "|")
		}
	}
	fmt.Fprintln(w)
}
