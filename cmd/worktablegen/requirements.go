//go:build tools

package main

// Only the output imports the runtime. The go command reads this file when it adds the tool or
// tidies a module, so the first output finds its dependencies in go.mod and go.sum.
import _ "github.com/worktable/worktable/runtime/impl"
