//go:build !race

package engine

const checksLocks = false
