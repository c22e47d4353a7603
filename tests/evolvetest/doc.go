// Package evolvetest tests schema change as a program meets it, through generated code. Package
// first declares the tables that a store starts with, and each of its siblings a later release.
package evolvetest
