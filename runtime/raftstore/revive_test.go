package raftstore_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

func TestClusterIsRevivedFromOneDirectory(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "a", "b", "c").startAll()
	c.propose(deposit{Account: "x", Amount: 1})
	c.converge()
	survivor, _ := c.node("a")
	must(t, survivor.Snapshot(bounded(t)))
	c.propose(deposit{Account: "y", Amount: 2})
	want := c.converge().contents()
	dir := filepath.Join(c.dir, "a")
	wantError(t, raftstore.Revive(dir, member("a")), wt.ErrLocked, dir)
	c.kill("a")
	c.propose(deposit{Account: "lost", Amount: 1})

	wantError(t, raftstore.Revive(dir, member("b")), nil, `belongs to node "a"`)
	must(t, raftstore.Revive(dir, member("a")))
	revived := c.start("a")
	leading(t, revived.Node, nil)
	// The old cluster still runs, and still calls this node.
	old := c.remove("b")
	wantError(t, revived.AddMember(bounded(t), member("d")), nil, "cannot be reached")
	wantError(t, revived.AddMember(bounded(t), member("c")), nil, "another cluster's")
	must(t, old.Close())
	c.kill("c")
	if got := revived.contents(); got != want || !slices.Equal(revived.Members(), c.members[:1]) {
		t.Fatalf("the members are %v, and the tables %s; want %s", revived.Members(), got, want)
	}

	c.members = nil
	for _, id := range []string{"b", "c"} {
		must(t, os.RemoveAll(filepath.Join(c.dir, id)))
		c.start(id)
		c.add(member(id))
	}
	c.converge()
	c.kill("a")
	c.propose(deposit{Account: "x", Amount: 1})
	c.start("a")
	if got := c.converge().balance("y"); got != 2 {
		t.Fatalf("the balance is %d", got)
	}
}

func TestReviveCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "misspelt")
	wantError(t, raftstore.Revive(dir, member("a")), fs.ErrNotExist, dir)
	if _, err := os.Stat(dir); err == nil {
		t.Fatal("the directory was created")
	}
}
