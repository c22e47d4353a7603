//go:build race

package treetest

// The race detector makes each atomic access, which is most of what a tree does, tens of times slower.
const slowdown = 8
