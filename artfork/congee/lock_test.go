package congee

import (
	"runtime"
	"sync"
	"testing"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/treetest"
)

// These tests stage races whose windows are too narrow for random churn to hit often.

// pathTo returns the path to a key that is present.
func (t *Tree) pathTo(key string) (p path) {
	t.locate(keyOf(key), &p)
	return p
}

// overtake stops slow as it reaches the node that holds key, and runs fast before it goes on.
func overtake(tree *Tree, key string, slow, fast func()) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	gate := tree.pathTo(key).owner
	gate.lock()
	var group sync.WaitGroup
	group.Go(slow)
	for range 10 {
		runtime.Gosched()
	}
	gate.unlock()
	fast()
	group.Wait()
}

func TestInsertIsNotLostInAFreedNode(t *testing.T) {
	tree := New(2)
	for _, key := range []string{"aa", "ab", "zz"} {
		tree.Insert(key, 0)
	}
	overtake(tree, "aa", func() { tree.Insert("ac", 0) }, func() { tree.Delete("ab") })
	treetest.WantKeys(t, tree, artfork.Range{}, "aa", "ac", "zz")
}

func TestScanOutlivesTheNodeThatItIsIn(t *testing.T) {
	tree := New(3)
	fill := func(prefix, suffix string) {
		for b := range 49 {
			tree.Insert(prefix+string(rune(b))+suffix, 0)
		}
	}
	want := []string{"xaa", "xab", "xba", "zzz"}
	for _, key := range want {
		tree.Insert(key, 0)
	}
	fill("", "--")
	var got []treetest.Entry
	overtake(tree, "xaa", func() { got = treetest.Entries(tree, artfork.Range{Low: "x"}, 10) }, func() {
		// The root shrinks, and its memory becomes a node with no child from "x" on.
		for b := range 49 {
			tree.Delete(string(rune(b)) + "--")
		}
		fill("aa", "")
	})
	if len(got) != len(want) {
		t.Errorf("the scan gave %v, want the keys %q", got, want)
	}
}

func TestDenseScanDropsWhatItReadAfterAChange(t *testing.T) {
	tree := New(1)
	for b := range 60 {
		tree.Insert(string(rune(b)), 0)
	}
	p := tree.pathTo("\x00")
	tree.Delete("\x01")
	s := scan{tree: tree, out: new(artfork.Batch), high: maxKey, withKeys: true}
	s.Limit = 10
	if result := s.dense(tree.inner(p.parent.edge), p.owner, 0, 255); result != conflict || len(s.Links) > 0 {
		t.Errorf("a stale node gave outcome %d and %d entries", result, len(s.Links))
	}
}
