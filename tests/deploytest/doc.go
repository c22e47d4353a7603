// Package deploytest tests rollbacks and wt.Once through generated code. Packages one, two and three are
// the releases of a program.
package deploytest
