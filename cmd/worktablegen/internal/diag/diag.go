// Package diag collects the mistakes in a package, so that one run reports them all.
package diag

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"
)

// A Mistake says what is wrong at a position, and how to mend it.
type Mistake struct {
	Pos  token.Position
	Text string
}

// A List is an error once it is not empty.
type List []Mistake

// Add records a mistake.
func (l *List) Add(pos token.Position, format string, args ...any) {
	*l = append(*l, Mistake{pos, fmt.Sprintf(format, args...)})
}

// Err returns the mistakes in source order, each once, or nil if there are none.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	slices.SortFunc(l, func(a, b Mistake) int {
		return cmp.Or(cmp.Compare(a.Pos.Filename, b.Pos.Filename), cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Column, b.Pos.Column), cmp.Compare(a.Text, b.Text))
	})
	return slices.Compact(l)
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, m := range l {
		lines[i] = fmt.Sprintf("%s: %s", m.Pos, m.Text)
	}
	return strings.Join(lines, "\n")
}

// Suggest returns "did you mean X?" if one of the choices is close to word, and otherwise fallback.
func Suggest(word string, choices []string, fallback string) string {
	word = strings.ToLower(word)
	best, least := "", min(len(word)/3+1, 3)+1
	for _, choice := range choices {
		if n := distance(word, strings.ToLower(choice)); n < least && n < len(choice) {
			best, least = choice, n
		}
	}
	if best == "" {
		return fallback
	}
	return "did you mean " + best + "?"
}

// distance counts the insertions, deletions, replacements and swaps of neighbours from a to b.
func distance(a, b string) int {
	before, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		before, above, row = above, row, before
		row[0] = i + 1
		for j := range len(b) {
			replace := above[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
