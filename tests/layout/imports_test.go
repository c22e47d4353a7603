package layout

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/worktable/worktable/"

func goList(t *testing.T, args ...string) string {
	t.Helper()
	list := exec.Command("go", append([]string{"list"}, args...)...)
	list.Dir = "../.."
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list %s: %v", args, err)
	}
	return string(out)
}

func TestImportsBetweenFoldersRunOneWay(t *testing.T) {
	layers := []string{"wal", "artfork", "persist", "internal", "runtime", "cmd", "examples", "tests", "probes"}
	layerOf := func(path string) int {
		folder, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
		if !slices.Contains(layers, folder) {
			t.Fatalf("%s is in none of the top-level folders", path)
		}
		return slices.Index(layers, folder)
	}
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) > layerOf(paths[0]) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

func TestProgramsLinkOnlyTheDependenciesThatTheyUse(t *testing.T) {
	for dir, want := range map[string]string{
		"examples/quickstart": "", "runtime/inspect": "", "persist/s3": "minio", "cmd/worktable": "minio",
		"runtime/raftstore": "hashicorp", "runtime/metrics": "prometheus",
	} {
		dependencies := goList(t, "-deps", "./"+dir)
		for _, owner := range []string{"minio", "hashicorp", "prometheus"} {
			if linked := strings.Contains(dependencies, "github.com/"+owner+"/"); linked != (owner == want) {
				t.Errorf("%s links %s: %v", dir, owner, linked)
			}
		}
	}
}

// A step that outgrows Go's budget for inlining would slow every Get, and break nothing else.
func TestTheStepsOfAGeneratedGetterAreInlined(t *testing.T) {
	build := exec.Command("go", "build", "-gcflags=-m", "./probes/internal/tables/keys")
	build.Dir, build.Env = "../..", append(os.Environ(), "GOARCH=amd64")
	out, err := build.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, step := range []string{
		"(*Table).Probe", "Probe.InSequence", "HashInteger", "HashLead", "HashShort", "Probe.Place", "Match", "Link", "Probe.Load",
		"Probe.Shows", "RowOf", "Position.Str", "Position.LastStr", "SameShort",
	} {
		if !strings.Contains(string(out), "inlining call to impl."+step+"\n") {
			t.Errorf("impl.%s is not inlined", step)
		}
	}
}
