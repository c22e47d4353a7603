package raftstore_test

import (
	"os"
	"os/exec"
	"testing"
)

const childVariable = "RAFTSTORE_TEST_CHILD"

// inChild returns the argument of runInChild, in the process that it has started.
func inChild() (argument string, ok bool) { return os.LookupEnv(childVariable) }

// runInChild runs the current test again in a process of its own, for what would affect other tests.
func runInChild(t *testing.T, argument string, environment ...string) {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(append(os.Environ(), childVariable+"="+argument), environment...)
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", environment, err, output)
	}
}
