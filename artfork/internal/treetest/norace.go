//go:build !race

package treetest

// slowdown divides the length of runs.
const slowdown = 1
