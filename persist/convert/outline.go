package convert

import (
	"fmt"
	"strings"

	"github.com/worktable/worktable/persist/rowcodec"
)

// An outline spells the order of a struct's members and the sparse structs around them. A stored
// and a declared struct with one outline have the same bytes, if each member does.
func outline(s *rowcodec.Shape, members []string) string {
	if s.Sparse {
		return "(" + strings.Join(members, ",") + ")"
	}
	return strings.Join(members, "")
}

func storedOutline(s *rowcodec.Shape, members []*member) string {
	var each []string
	for _, m := range members {
		each = append(each, m.outline())
	}
	return outline(s, each)
}

func (m *member) outline() string {
	if m.open {
		return storedOutline(m.shape, m.children)
	}
	return fmt.Sprintf("#%d", m.number)
}

func declaredOutline(s *rowcodec.Shape, parts []part) string {
	each := make([]string, len(parts))
	for i, p := range parts {
		switch {
		case p.literal != "":
			each[i] = "new"
		case p.embedded != nil:
			each[i] = declaredOutline(p.embedded, p.parts)
		case p.conv != nil:
			each[i] = p.source.outline()
		}
	}
	return outline(s, each)
}
