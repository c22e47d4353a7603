package archive

import (
	"cmp"
	"strings"
)

// compareVersions orders two versions of the form [epoch:]upstream[-revision], as deb-version(7) defines.
func compareVersions(a, b string) int {
	x, y := splitVersion(a), splitVersion(b)
	return cmp.Or(compareParts(x[0], y[0]), compareParts(x[1], y[1]), compareParts(x[2], y[2]))
}

func splitVersion(version string) [3]string {
	epoch, rest, ok := strings.Cut(version, ":")
	if !ok {
		epoch, rest = "", version
	}
	if dash := strings.LastIndexByte(rest, '-'); dash >= 0 {
		return [3]string{epoch, rest[:dash], rest[dash+1:]}
	}
	return [3]string{epoch, rest, ""}
}

// compareParts takes turns: other characters one by one, and then digits as a number of any length.
func compareParts(a, b string) int {
	for a != "" || b != "" {
		if order := cmp.Compare(rank(a), rank(b)); order != 0 {
			return order
		}
		if rank(a) != 0 {
			a, b = a[1:], b[1:]
			continue
		}
		var x, y string
		x, a = cutNumber(a)
		y, b = cutNumber(b)
		if order := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); order != 0 {
			return order
		}
	}
	return 0
}

// rank orders texts by their first character: a tilde, then a digit or none, then letters, then the rest.
func rank(text string) int {
	switch {
	case text == "" || '0' <= text[0] && text[0] <= '9':
		return 0
	case text[0] == '~':
		return -1
	case 'a' <= text[0] && text[0] <= 'z' || 'A' <= text[0] && text[0] <= 'Z':
		return int(text[0])
	}
	return 256 + int(text[0])
}

func cutNumber(text string) (number, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	return strings.TrimLeft(text[:len(text)-len(rest)], "0"), rest
}
