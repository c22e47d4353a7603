// Package intests has its table in an external test.
package intests

type Shared struct{ Label string }
