package interval

import (
	"fmt"
	"testing"
)

func (n *Node) depth() int {
	if n == nil {
		return 0
	}
	return 1 + max(n.left.depth(), n.right.depth())
}

func TestATreeStaysShallowWhenRangesComeInOrder(t *testing.T) {
	var tree *Node
	for i := range 10_000 {
		tree = tree.With(&Node{Low: fmt.Sprintf("%05d", i/2), High: "z"})
	}
	if depth := tree.depth(); depth > 80 {
		t.Errorf("the depth is %d", depth)
	}
}

func TestASearchDoesNotEnterRetiredRanges(t *testing.T) {
	var tree *Node
	for i := range 1000 {
		low := fmt.Sprintf("%04d", i)
		tree = tree.With(&Node{Low: low, High: "z", Value: true}).With(&Node{Low: low, High: low + "0"})
	}
	tree.Containing("y", func(long any) bool { return long != nil })
	if reach := tree.reach.Load().High; reach != "09990" {
		t.Errorf("once the long ranges are retired, searches still go on up to %q", reach)
	}
}
