package keyplan

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// A fieldRun is some neighbouring fields of a row.
type fieldRun struct{ start, end route }

// compileKeyRuns finds the fields of the row that any index reads, or reads a part of.
func (p *Plan) compileKeyRuns() {
	if p.Row.Sparse {
		return
	}
	fields := p.Table.Resolve(p.Table.Row).Fields
	isKey := func(i int) bool {
		return i < len(fields) && slices.ContainsFunc(p.Table.Indexes, func(x schema.Index) bool {
			return slices.ContainsFunc(x.Fields, func(path []string) bool { return len(path) == 0 || path[0] == fields[i].Name })
		})
	}
	for end := 0; end < len(fields); end++ {
		if start := end; isKey(start) {
			for isKey(end) {
				end++
			}
			p.keyRuns = append(p.keyRuns, fieldRun{route{}.toField(p.Row, start), route{}.toField(p.Row, end)})
		}
	}
}

// SameKeyFields is a quick way to see that two rows have the same entries in every index, the primary one
// included. It may say no although they have.
func (p *Plan) SameKeyFields(a, b string) bool {
	for i := range p.keyRuns {
		// The bytes of a value tell where it ends, so no other values start with those of a.
		run := &p.keyRuns[i]
		if !strings.HasPrefix(run.start.locate(b), run.start.locate(a[:run.end.offsetIn(a)])) {
			return false
		}
	}
	return len(p.keyRuns) > 0
}
