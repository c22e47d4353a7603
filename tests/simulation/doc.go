// Package simulation drives generated databases and a plain model through the same seeded steps, on a
// simulated disk and clock, and compares them after each. Its tests are the steps. Beside them are:
//
//	declare   which tables there are: a set that has every pair of tag options, in three releases
//	generate  chooses that set, and writes its structs
//	programs  those structs, and their generated databases
//	model     what the manual says that a database does
//	driver    calls any of the generated databases with the model's values
//
// docs/internals/testing.md has the commands.
package simulation

//go:generate go run ./generate
