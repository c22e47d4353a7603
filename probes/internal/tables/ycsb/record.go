// Package ycsb is the table of the YCSB workloads.
package ycsb

//go:generate go tool worktablegen

// A Record holds 1 KiB: a key of 24 bytes and ten fields of 100.
type Record struct {
	Key    string `wt:"pk"`
	Fields [10]string
}
