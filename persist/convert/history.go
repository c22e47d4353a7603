package convert

import (
	"slices"
	"strings"
)

// MayDropHistory reports whether the names that AllowDrop has got include a table's history.
func MayDropHistory(allowDrop []string, table string) bool {
	return slices.ContainsFunc(allowDrop, func(name string) bool { return strings.TrimSpace(name) == table+".history" })
}
