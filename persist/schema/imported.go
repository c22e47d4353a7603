package schema

import (
	"strconv"
	"strings"
)

// The command cannot run a program's code. So it leaves the results of methods nil, and in place of the name of
// a program it notes how many rows, the last by their links, await one. The next open runs the code.

const importMark = "import of "

// NeedsProgram reports whether a write runs methods of the row.
func (t *Table) NeedsProgram() bool { return t.HasMethods() || len(t.Checks) > 0 }

// ImportOf returns the Program of a table whose last rows are imported.
func ImportOf(rows int64) string { return importMark + strconv.FormatInt(rows, 10) }

// Imported returns how many of the last rows await the program.
func (t *Table) Imported() (rows int64) {
	if count, ok := strings.CutPrefix(t.Program, importMark); ok {
		rows, _ = strconv.ParseInt(count, 10, 64) // anything else is a program's name
	}
	return rows
}
