//go:build race

package engine

const checksLocks = true
