package engine

import "github.com/petermattis/goid"

// currentGoroutine returns a number that no other goroutine has had or will have. It is never zero.
func currentGoroutine() int64 { return goid.Get() }
