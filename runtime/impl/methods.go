package impl

import (
	"fmt"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/runtime/internal/program"
)

// withMethods lets a plan run the methods whose results are keys.
func (r *rowType) withMethods(plan *keyplan.Plan) *keyplan.Plan {
	// One program can have two versions of a row type, as a test of an upgrade does.
	plan.Program = func() string { return program.Name() + " " + r.goType.PkgPath() + "." + r.goType.Name() }
	plan.Reencode = func(encoded string) (string, error) {
		var e Encoder
		r.encode(&e, r.decoded(strings.Clone(encoded))) // a method may keep a string of its row
		if err := e.Err(); err != nil {
			return "", fmt.Errorf("computing the keys of methods: %w", err)
		}
		return string(e.Bytes()), nil
	}
	return plan
}
