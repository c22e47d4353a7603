package convert

import (
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// A place names a stored value, with and without the embedded structs on the way to it.
type place struct {
	full, short string
	field       *schema.Field // the innermost that holds the value
}

func (p place) of(m *member) place {
	// A carried field has primes if the running release has given its name to another.
	unprimed := func(name string) string { return strings.ReplaceAll(name, "'", "") }
	return place{p.full + "." + unprimed(strings.Join(m.path, ".")), p.short + "." + unprimed(m.Name), m.Field}
}

// inside returns the place of a field in a JSON value, or that of the value if the path is empty.
func (p place) inside(path string) place {
	if path == "" {
		return p
	}
	return place{p.full + "." + path, p.short + "." + path, p.field}
}

// mayDrop reports whether AllowDrop names a field, or one that holds it.
func (s *step) mayDrop(field place) bool {
	return s.allows(field, func(a, b string) bool { return a == b })
}

// mayDropMember is mayDrop for a field in a JSON value. Like package json, it ignores letter case.
func (s *step) mayDropMember(field place) bool { return s.allows(field, strings.EqualFold) }

func (s *step) allows(field place, equal func(a, b string) bool) bool {
	for _, allowed := range s.rules.AllowDrop {
		allowed = strings.TrimSpace(allowed) + "."
		for _, name := range []string{field.full + ".", field.short + "."} {
			if n := len(allowed); n > len(s.to.Table.Name)+1 && n <= len(name) && equal(name[:n], allowed) {
				return true
			}
		}
	}
	return false
}
