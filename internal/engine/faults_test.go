package engine

import (
	"flag"
	"strings"
	"testing"

	"github.com/worktable/worktable/internal/planted"
)

var plantFaults = flag.Bool("faults", false, "plant each fault of testdata/faults.txt, and check that its test fails")

// TestFaults checks that each fault can still be planted. With -faults it also builds the package with
// them, and runs the test that must catch each.
func TestFaults(t *testing.T) {
	set := planted.Read(t, "testdata/faults.txt", ".")
	if !*plantFaults {
		return
	}
	set.Build()
	var tests []string
	for _, f := range set.Faults {
		tests = append(tests, f.Test)
		t.Run(f.Effect, func(t *testing.T) {
			if out, _ := set.Run(f.Test, f.Effect); !strings.Contains(out, "--- FAIL: "+f.Test) {
				t.Errorf("%s did not catch it:\n%s", f.Test, out)
			}
		})
	}
	if out, err := set.Run("("+strings.Join(tests, "|")+")", ""); err != nil {
		t.Errorf("the tests fail with no fault too:\n%s", out)
	}
}
