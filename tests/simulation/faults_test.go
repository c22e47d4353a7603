package simulation

import (
	"flag"
	"regexp"
	"testing"

	"github.com/worktable/worktable/internal/planted"
)

var plantFaults = flag.Bool("faults", false, "plant each fault of testdata/faults.txt, and check that some seed finds it")

// TestFaults checks that each fault can still be planted. With -faults it also builds the simulation with them, and
// logs the first seed that finds each.
func TestFaults(t *testing.T) {
	set := planted.Read(t, "testdata/faults.txt", "../..")
	if !*plantFaults {
		return
	}
	set.Build()
	for _, f := range set.Faults {
		out, _ := set.Run(f.Test, f.Effect, "-seeds=500", "-shrink=0")
		found := regexp.MustCompile(`seed (\d+) fails.{0,200}`).FindStringSubmatch(out)
		if found == nil {
			t.Errorf("no seed finds that %s:\n%s", f.Effect, out)
		} else if out, err := set.Run(f.Test, "", "-seeds=1", "-shrink=0", "-seed="+found[1]); err != nil {
			t.Errorf("seed %s fails with no fault too:\n%s", found[1], out)
		} else {
			t.Logf("%s\n%s", f.Effect, found[0])
		}
	}
}
