// Package crashtest proves the durability promise end to end: its tests run generated tables on a
// simulated disk, and crash, fail and damage it at every step. Its subpackages are four successive
// versions of one program, and one with references and expiry. docs/internals/testing.md lists the
// tests and their flags.
package crashtest
