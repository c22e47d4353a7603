// Package impl is what generated code calls: it gives the runtime's tables their Go types.
// Programs use the generated methods and package runtime instead.
package impl

// Version1 exists as long as code from the first version of the generator works with this package.
// Generated code refers to it, so a mismatch fails to compile.
const Version1 = true
