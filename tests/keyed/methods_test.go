package keyed

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	wt "github.com/worktable/worktable/runtime"
)

// asAnotherProgram runs TestAsAnotherProgram on a store, in a copy of this binary that has one more byte.
func asAnotherProgram(t *testing.T, dir, urgency string, readOnly bool) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	code, err := os.ReadFile(self)
	must(t, err)
	other := filepath.Join(t.TempDir(), filepath.Base(self))
	must(t, os.WriteFile(other, append(code, urgency...), 0o700))
	cmd := exec.CommandContext(t.Context(), other, "-test.run=^TestAsAnotherProgram$")
	cmd.Env = append(cmd.Environ(), "KEYED_DIR="+dir, "KEYED_URGENCY="+urgency)
	if readOnly {
		cmd.Env = append(cmd.Env, "KEYED_READONLY=1")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestAsAnotherProgram(t *testing.T) {
	dir := os.Getenv("KEYED_DIR")
	if dir == "" {
		t.Skip("TestMethodKeysFollowTheProgram runs this")
	}
	var opts []wt.Option
	if os.Getenv("KEYED_READONLY") != "" {
		opts = append(opts, wt.ReadOnly())
	}
	checkUrgent(t, dir, opts...)
}

const jobCount = 10

func checkUrgent(t *testing.T, dir string, opts ...wt.Option) {
	db := open(t, dir, opts...)
	if got, want := db.Job.ByUrgent().Eq(true).Count(), jobCount-1-urgency; got != want || db.Job.ByUrgent().Count() != jobCount {
		t.Errorf("%d jobs are urgent, want %d", got, want)
	}
	must(t, db.Verify(t.Context()))
	must(t, db.Close())
}

func TestMethodKeysFollowTheProgram(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)
	must(t, insert(db.Pod, samplePods()...))
	labelled := Pod{Meta: Meta{Name: "labelled", Labels: map[string]string{}}}
	for n := range 30 {
		labelled.Meta.Labels[strconv.Itoa(n)] = "set"
	}
	must(t, insert(db.Pod, labelled))
	for priority := range int8(jobCount) {
		must(t, insert(db.Job, Job{Priority: priority}))
	}
	must(t, db.Close())

	asAnotherProgram(t, dir, "3", true) // while the rows are only in the log
	asAnotherProgram(t, dir, "6", false)
	checkUrgent(t, dir, wt.ReadOnly())
	checkUrgent(t, dir)

	before := dataFiles(t, dir)
	asAnotherProgram(t, dir, "0", false)
	if after := dataFiles(t, dir); len(before) == 0 || !slices.Equal(before, after) {
		t.Errorf("no key changed, but the files went from %v to %v", before, after)
	}
}

// dataFiles returns the names of the files that hold a store's rows and indexes.
func dataFiles(t *testing.T, dir string) []string {
	names, err := fs.Glob(os.DirFS(dir), "*.wt*")
	must(t, err)
	return names
}
